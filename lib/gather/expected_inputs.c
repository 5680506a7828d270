/* Numbers the inputs, and reports at the root which are missing. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "gather/expected_inputs.h"

enum { NAMES_SHOWN = 4 };

void
rp_expected_inputs_add(struct rp_expected_inputs *expected, struct rp_interval ranks,
                       const char *name)
{
	*RP_PUSH(expected->rows) = (struct rp_expected_inputs_row){
	    expected->count, ranks, name ? rp_strdup(rp_str(name)) : NULL};
	expected->count += ranks.last - ranks.first + 1;
}

static void
add_ranks(struct rp_buf *out, struct rp_rankset *ranks)
{
	rp_rankset_phrase(out, rp_rankset_tidy(ranks),
	                  rp_verbosity >= RP_DETAILED ? 0 : RP_USUAL_RANGES);
}

static int32_t
row_of(const struct rp_expected_inputs *expected, int32_t input)
{
	size_t low = 0, high = expected->rows.n;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		*(expected->rows.v[middle].input <= input ? &low : &high) = middle;
	}
	return (int32_t)low;
}

/* Adds the ranks of INPUTS to RANKS, and the rows of those that have none to NAMED. */
static void
look_up(const struct rp_expected_inputs *expected, struct rp_interval inputs,
        struct rp_rankset *ranks, struct rp_rankset *named)
{
	for (int32_t at = row_of(expected, inputs.first), last = row_of(expected, inputs.last);
	     at <= last; at++) {
		const struct rp_expected_inputs_row *row = &expected->rows.v[at];
		int64_t shift = row->ranks.first - row->input;

		if (row->name)
			rp_rankset_add(named, at, at);
		else
			rp_rankset_add(ranks,
			               (int32_t)RP_MAX(inputs.first + shift, row->ranks.first),
			               (int32_t)RP_MIN(inputs.last + shift, row->ranks.last));
	}
}

/* Adds the first few of the hosts, or else the file names, whose indices are in SET. Frees SET. */
static void
add_names(struct rp_buf *out, const struct rp_expected_inputs *expected, struct rp_rankset *set,
          bool of_hosts)
{
	int64_t count = rp_rankset_count(rp_rankset_tidy(set)), shown = 0;
	int64_t most = rp_verbosity >= RP_DETAILED ? count : NAMES_SHOWN;

	for (uint32_t i = 0; i < set->n; i++)
		for (int32_t at = set->v[i].first; at <= set->v[i].last && shown < most; at++)
			rp_buf_printf(
			    out, "%s%s", shown++ ? ", " : "",
			    of_hosts ? rp_table_key(rp_table_at(expected->host_names, (size_t)at)).p
			             : expected->rows.v[at].name);
	if (count > shown)
		rp_buf_printf(out, " and %" PRId64 " more", count - shown);
	rp_rankset_free(set);
}

static void
add_hosts(struct rp_buf *out, const struct rp_expected_inputs *expected,
          const struct rp_rankset *ranks)
{
	struct rp_rankset hosts = {0};

	for (uint32_t i = 0; i < ranks->n; i++)
		for (int32_t rank = ranks->v[i].first; rank <= ranks->v[i].last; rank++)
			rp_rankset_add(&hosts, expected->hosts[rank], expected->hosts[rank]);
	add_names(out, expected, &hosts, true);
}

void
rp_expected_inputs_phrase(struct rp_buf *out, const struct rp_expected_inputs *expected,
                          const struct rp_rankset *inputs)
{
	struct rp_rankset ranks = {0}, names = {0};

	for (uint32_t i = 0; i < inputs->n; i++)
		look_up(expected, inputs->v[i], &ranks, &names);
	if (ranks.n)
		add_ranks(out, &ranks);
	if (ranks.n && names.n)
		rp_buf_adds(out, ", ");
	add_names(out, expected, &names, false);
	rp_rankset_free(&ranks);
}

static void
print_notes(const struct rp_expected_inputs *expected, const struct rp_notes *notes)
{
	struct rp_note **sorted = rp_notes_in_order(notes);
	struct rp_buf from = {0};

	for (struct rp_note **note = sorted; *note; note++) {
		from.n = 0;
		rp_expected_inputs_phrase(&from, expected, &(*note)->inputs);
		if ((*note)->alike.n) {
			rp_buf_adds(&from, "; -vv shows similar messages from ");
			rp_expected_inputs_phrase(&from, expected, &(*note)->alike);
		}
		rp_say(RP_QUIET, from.n ? "%s (%s)" : "%s%s", rp_buf_cstr(&(*note)->text),
		       rp_buf_cstr(&from));
	}
	rp_buf_free(&from);
	free(sorted);
}

static void
report_silent(const struct rp_expected_inputs *expected, struct rp_rankset *silent)
{
	struct rp_buf text = {0};

	if (!silent->n)
		return;
	add_ranks(&text, silent);
	rp_buf_adds(&text, " on ");
	add_hosts(&text, expected, silent);
	rp_error("gather %s stopped answering (see --rank-timeout)", rp_buf_cstr(&text));
	rp_buf_free(&text);
}

/* Reports ranks with no input that are below the highest rank with a file, or the job's size. */
static bool
report_absent(const struct rp_expected_inputs *expected, struct rp_subtree_status *subtree,
              enum rp_verbosity level)
{
	struct rp_rankset absent = {0}, *present = &subtree->sets[RP_DESCRIBED];
	int64_t size = subtree->counts.job_size;
	struct rp_buf text = {0};
	bool any;

	for (size_t i = 0; i < expected->rows.n; i++) {
		const struct rp_expected_inputs_row *row = &expected->rows.v[i];

		if (!row->name)
			rp_rankset_add(present, row->ranks.first, row->ranks.last);
		size = RP_MAX(size, row->ranks.last);
	}
	if (size > 0)
		rp_rankset_add(&absent, 0, (int32_t)(size - 1));
	rp_rankset_subtract(&absent, rp_rankset_tidy(present));
	add_ranks(&text, &absent);
	if ((any = absent.n > 0))
		rp_info(level, "there is no file for %s", rp_buf_cstr(&text));
	rp_rankset_free(&absent);
	rp_buf_free(&text);
	return any;
}

static bool
report_lost(const struct rp_expected_inputs *expected, struct rp_subtree_status *subtree,
            enum rp_verbosity level)
{
	struct rp_rankset lost = {0};
	struct rp_buf text = {0};
	bool any;

	if (expected->count)
		rp_rankset_add(&lost, 0, expected->count - 1);
	rp_rankset_subtract(&lost, rp_rankset_tidy(&subtree->sets[RP_ARRIVED]));
	rp_expected_inputs_phrase(&text, expected, &lost);
	rp_buf_adds(&text, " are missing");
	if (expected->of_commands) {
		rp_buf_adds(&text, "; the command ran on ");
		add_hosts(&text, expected, &lost);
	}
	if ((any = lost.n > 0))
		rp_info(level, "records of %s", rp_buf_cstr(&text));
	rp_rankset_free(&lost);
	rp_buf_free(&text);
	return any;
}

enum rp_outcome
rp_expected_inputs_conclude(const struct rp_expected_inputs *expected,
                            struct rp_subtree_status *subtree, bool accept_partial)
{
	const struct rp_subtree_status_counts *counts = &subtree->counts;
	bool accepts = accept_partial && !counts->refused, lacks = counts->refused;
	enum rp_verbosity level = accepts ? RP_NORMAL : RP_QUIET;

	print_notes(expected, &subtree->notes);
	if (counts->skipped)
		rp_warn("skipped %" PRIu64 " bad line%s; the first: %s", counts->skipped,
		        counts->skipped == 1 ? "" : "s", counts->first_skipped);
	report_silent(expected, &subtree->sets[RP_SILENT]);
	lacks |= report_absent(expected, subtree, level);
	lacks |= report_lost(expected, subtree, level);
	return !expected->count ? RP_FAILED : lacks && !accepts ? RP_INCOMPLETE : RP_WHOLE;
}
