/* Prints a verdict as text. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "deadlock/padb_listing.h"
#include "deadlock/print_verdict.h"
#include "deadlock/sentences.h"

enum { MOST_LINES = 8, MOST_COMMS = 4 };

struct printer {
	const struct rp_mpi_state *state;
	int ranges;
	struct rp_buf *text;
};

/* Which findings a section shows. */
enum choice { CULPRITS, OTHERS, ALL };

static void
add_findings(struct printer *self, const char *title, const struct rp_sentences *all,
             enum choice choice)
{
	size_t shown = 0, hidden = 0;

	for (size_t i = 0; i < all->n; i++) {
		const struct rp_finding *finding = all->v[i].finding;

		if (choice != ALL && finding->is_culprit != (choice == CULPRITS))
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
		rp_buf_printf(self->text, ": %s", all->v[i].what.p);
		if (finding->awaited.n && choice == ALL) {
			rp_buf_adds(self->text, ", waiting for ");
			rp_rankset_phrase(self->text, &finding->awaited, self->ranges);
		}
		rp_buf_addc(self->text, '\n');
	}
	if (hidden)
		rp_buf_printf(self->text, "  and %zu more (--ranges 0 shows all)\n", hidden);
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

static void
add_report(struct rp_buf *out, const struct rp_verdict *verdict, int ranges, bool whole)
{
	struct printer self = {verdict->state, ranges, out};
	struct rp_sentences sides = rp_describe_findings(verdict->mismatches),
	                    waits = rp_describe_findings(verdict->waits),
	                    misses = rp_describe_findings(verdict->near_misses);

	rp_buf_printf(out, "Verdict: %s: %s.\n", rp_verdict_names[verdict->kind],
	              rp_verdict_meaning(verdict));
	if (verdict->culprits.n) {
		rp_buf_adds(out, "Culprits: ");
		rp_rankset_phrase(out, &verdict->culprits, ranges);
		rp_buf_addc(out, '\n');
	}
	add_findings(&self, "", &sides, CULPRITS);
	add_findings(&self, "", &waits, CULPRITS);
	add_findings(&self, "The other members:\n", &sides, OTHERS);
	if (verdict->without_data.n) {
		rp_buf_adds(out, "No data from ");
		rp_rank_status_phrase(out, &self.state->status, &verdict->without_data, ranges);
		rp_buf_adds(out, ".\n");
	}
	if (whole) {
		add_findings(&self, "\nChain of waits:\n", &waits, ALL);
		add_findings(&self, "\nNear misses:\n", &misses, ALL);
		add_listing(&self);
	}
	rp_sentences_free(&sides);
	rp_sentences_free(&waits);
	rp_sentences_free(&misses);
}

void
rp_add_verdict_summary(struct rp_buf *out, const struct rp_verdict *verdict, int ranges)
{
	add_report(out, verdict, ranges, false);
}

void
rp_print_verdict(struct rp_writer *out, const struct rp_verdict *verdict, int ranges)
{
	struct rp_buf text = {0};

	add_report(&text, verdict, ranges, true);
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}
