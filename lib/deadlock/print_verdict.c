/* Prints a verdict as text. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "deadlock/padb_listing.h"
#include "deadlock/print_verdict.h"
#include "deadlock/sentences.h"
#include "text/units.h"

enum { MOST_LINES = 8, MOST_COMMS = 4, MOST_FRAMES = 12 };

struct printer {
	const struct rp_mpi_state *state;
	int ranges;
	struct rp_buf *text;
};

/* Which findings a section shows. */
enum choice { CULPRITS, OTHERS, ALL, ALL_WITH_AWAITED };

static void
add_findings(struct printer *self, const char *title, const struct rp_table *table,
             enum choice choice)
{
	struct rp_sentences all = rp_describe_findings(table);
	size_t shown = 0, hidden = 0;

	for (size_t i = 0; i < all.n; i++) {
		const struct rp_finding *finding = all.v[i].finding;

		if (choice < ALL && finding->is_culprit != (choice == CULPRITS))
			continue;
		if (self->ranges && shown == MOST_LINES) {
			hidden++;
			continue;
		}
		rp_buf_printf(self->text, "%s  ", shown++ ? "" : title);
		if (choice == CULPRITS)
			rp_rank_status_phrase(self->text, &self->state->status, &finding->ranks,
			                      self->ranges);
		else
			rp_rankset_phrase(self->text, &finding->ranks, self->ranges);
		rp_buf_printf(self->text, ": %s", all.v[i].what.p);
		if (finding->awaited.n && choice == ALL_WITH_AWAITED) {
			rp_buf_adds(self->text, ", waiting for ");
			rp_rankset_phrase(self->text, &finding->awaited, self->ranges);
		}
		rp_buf_addc(self->text, '\n');
	}
	if (hidden)
		rp_buf_printf(self->text, "  and %zu more (--ranges 0 shows all)\n", hidden);
	rp_sentences_free(&all);
}

static void
add_listing_row(struct printer *self, const struct rp_listing_row *row, int64_t size)
{
	bool one = rp_rankset_count(&row->ranks) == 1;
	struct rp_buf *text = self->text;

	rp_buf_printf(text, "Group member%s [", one ? "" : "s");
	rp_rankset_format(text, &row->ranks, self->ranges);
	rp_buf_printf(text, "] (size %" PRId64 ") ", size);
	if (!row->call.n)
		rp_buf_printf(text, "%s not in a call to the collectives", one ? "is" : "are");
	else if (row->active)
		rp_buf_printf(text, "%s in call %" PRId64 " to ", one ? "is" : "are", row->count);
	else if (row->count)
		rp_buf_printf(text, "%s completed call %" PRId64 " to ", one ? "has" : "have",
		              row->count);
	else
		rp_buf_printf(text, "%s no call to ", one ? "has made" : "have made");
	rp_show(text, row->call);
	rp_buf_adds(text, ".\n");
}

static void
add_listing(struct printer *self)
{
	void **comms = rp_table_sorted(self->state->comms, NULL);
	size_t count = rp_table_count(self->state->comms), in_use = 0, without_data = 0;

	rp_buf_addc(self->text, '\n');
	for (size_t i = 0; i < count; i++) {
		const struct rp_comm *comm = comms[i];
		rp_listing rows = {0};

		rp_list_collectives(&rows, comm);
		without_data += comm->colls.n == 0;
		if (rows.n && (in_use++ < MOST_COMMS || !self->ranges)) {
			rp_buf_adds(self->text, "Information for group '");
			rp_show(self->text, rp_table_key(comm));
			rp_buf_adds(self->text, "' (");
			rp_show(self->text, comm->name);
			rp_buf_adds(self->text, ")\n");
			for (size_t j = 0; j < rows.n && (j < MOST_LINES || !self->ranges); j++)
				add_listing_row(
				    self, &rows.v[j],
				    comm->members ? rp_rankset_count(&comm->members->ranks) : 0);
			if (self->ranges && rows.n > MOST_LINES)
				rp_buf_printf(self->text, "And %zu more lines.\n",
				              rows.n - MOST_LINES);
		}
		rp_listing_free(&rows);
	}
	if (self->ranges && in_use > MOST_COMMS)
		rp_buf_printf(self->text, "And %zu more groups (--ranges 0 shows all).\n",
		              in_use - MOST_COMMS);
	rp_buf_printf(
	    self->text,
	    "Total: %zu communicators of which %zu are in use.\nNo data was recorded for %zu communicators\n",
	    count, in_use, without_data);
	free(comms);
}

static bool
shows_places_first(const struct rp_verdict *verdict)
{
	return verdict->doubt && rp_table_count(verdict->places);
}

static void
add_ranks_line(struct printer *self, const char *before, const struct rp_rankset *ranks)
{
	if (!ranks->n)
		return;
	rp_buf_adds(self->text, before);
	rp_rank_status_phrase(self->text, &self->state->status, ranks, self->ranges);
	rp_buf_adds(self->text, ".\n");
}

static void
add_outside_end(struct rp_buf *out, const struct rp_verdict *verdict)
{
	rp_buf_adds(out, "The job was ended from outside by ");
	rp_show(out, verdict->signal);
	if (verdict->quiet_for >= 0) {
		rp_buf_adds(out, ", ");
		rp_format_duration(out, verdict->quiet_for);
		rp_buf_adds(out, " after its last send or collective began");
	}
	rp_buf_adds(out, ".\n");
}

static void
add_summary(struct printer *self, const struct rp_verdict *verdict)
{
	const char *advice = rp_verdict_advice(verdict);
	struct rp_buf *out = self->text;

	rp_buf_printf(out, "Verdict: %s: %s.\n", rp_verdict_names[verdict->kind],
	              rp_verdict_meaning(verdict));
	if (verdict->culprits.n) {
		rp_buf_adds(out, "Culprits: ");
		rp_rankset_phrase(out, &verdict->culprits, self->ranges);
		rp_buf_addc(out, '\n');
	}
	add_findings(self, "", verdict->deaths, CULPRITS);
	add_findings(self, "", verdict->mismatches, CULPRITS);
	add_findings(self, "", verdict->waits, CULPRITS);
	add_findings(self, "", verdict->misuse, CULPRITS);
	if (verdict->kind == RP_MISMATCH)
		add_findings(self, "The other members:\n", verdict->mismatches, OTHERS);
	if (verdict->kind == RP_MISUSE)
		add_findings(self, "The other members:\n", verdict->misuse, OTHERS);
	if (verdict->kind != RP_CRASH)
		add_findings(self, "Ranks that died as a result:\n", verdict->deaths, ALL);
	if (verdict->signal.n && !verdict->first_death)
		add_outside_end(out, verdict);
	if (shows_places_first(verdict))
		add_findings(self, "Where the ranks are:\n", verdict->places, ALL);
	if (verdict->odd_place)
		add_ranks_line(self,
		               rp_rankset_count(&verdict->odd_place->ranks) > 1
		                   ? "The odd ones out are "
		                   : "The odd one out is ",
		               &verdict->odd_place->ranks);
	add_ranks_line(self, "No data from ", &verdict->without_data);
	add_findings(self, "What the probe could not see:\n", verdict->unseen, ALL);
	if (advice)
		rp_buf_printf(out, "%s\n", advice);
}

static void
add_crash(struct printer *self, const struct rp_verdict *verdict)
{
	if (verdict->fault && !rp_is_return_from_main(verdict->fault->where)) {
		rp_buf_printf(self->text, "\nStack of rank [%d], innermost first:\n",
		              verdict->first_dead);
		rp_add_fault_stack(self->text, verdict, "  ",
		                   self->ranges ? MOST_FRAMES : SIZE_MAX);
	}
	add_findings(self, "\nRanks that died later:\n", verdict->deaths, OTHERS);
	add_findings(self, "\nWhere the other ranks were:\n", verdict->places, ALL);
	add_findings(self, "\nChain of waits:\n", verdict->waits, ALL_WITH_AWAITED);
	add_findings(self, "\nCollectives that did not match:\n", verdict->mismatches, ALL);
}

static void
add_hang(struct printer *self, const struct rp_verdict *verdict)
{
	if (!verdict->rests_on_stacks)
		add_findings(self, "\nChain of waits:\n", verdict->waits, ALL_WITH_AWAITED);
	add_findings(self, "\nNear misses:\n", verdict->near_misses, ALL);
	if (self->state->has_mpi_state && verdict->kind != RP_MISUSE)
		add_listing(self);
	if (self->state->has_stacks && !shows_places_first(verdict))
		add_findings(self, "\nWhere the ranks are:\n", verdict->places, ALL);
}

void
rp_print_verdict(struct rp_writer *out, const struct rp_verdict *verdict, int ranges, bool brief)
{
	struct rp_buf text = {0};
	struct printer self = {verdict->state, ranges, &text};

	add_summary(&self, verdict);
	if (!brief)
		(verdict->kind == RP_CRASH ? add_crash : add_hang)(&self, verdict);
	if (!brief && verdict->kind != RP_MISUSE)
		add_findings(&self, "\nNotes on the use of MPI:\n", verdict->misuse, ALL);
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}
