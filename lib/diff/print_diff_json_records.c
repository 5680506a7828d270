/* A comparison for other programs: JSON, and diff records. */
#include <inttypes.h>
#include <math.h>

#include "diff/print_diff.h"
#include "text/quote.h"

static const char *
by_name(const struct rp_runs *runs)
{
	return runs->options.by == RP_BY_MAX ? "max" : "avg";
}

static int64_t
ranks_of(const struct rp_runs *runs, enum rp_run_side side)
{
	return rp_rankset_count(&rp_runs_of(runs, side)->ranks);
}

/* Text whose p is NULL, and numbers that are not finite, are null. */
static void
add_text(struct rp_buf *json, const char *key, struct rp_str text)
{
	rp_buf_printf(json, "\"%s\": ", key);
	if (text.p)
		rp_quote_json(json, text);
	else
		rp_buf_adds(json, "null");
	rp_buf_adds(json, ", ");
}

static void
add_word(struct rp_buf *json, const char *key, const char *word)
{
	add_text(json, key, word ? rp_str(word) : (struct rp_str){0});
}

static void
add_number(struct rp_buf *json, const char *key, double number)
{
	if (isfinite(number))
		rp_buf_printf(json, "\"%s\": %.15g, ", key, number);
	else
		add_word(json, key, NULL);
}

static void
add_frames(struct rp_buf *json, const struct rp_tree *paths, uint32_t node)
{
	struct rp_buf text = {0}, name = {0};
	struct rp_str path = rp_tree_path(paths, node, &text), frame;

	rp_buf_addc(json, '[');
	while (rp_path_next(&path, &frame)) {
		struct rp_frame parts = rp_frame_split(frame);

		name.n = 0;
		rp_unescape(&name, parts.name);
		rp_buf_adds(&name, parts.place.n ? " at " : "");
		rp_unescape(&name, parts.place);
		rp_quote_json(json, rp_buf_str(&name));
		rp_buf_adds(json, path.n ? ", " : "");
	}
	rp_buf_addc(json, ']');
	rp_buf_free(&text);
	rp_buf_free(&name);
}

static void
add_shift(struct rp_buf *json, struct rp_before_after shift)
{
	add_number(json, "before", shift.was);
	add_number(json, "after", shift.now);
	add_number(json, "percent", shift.was > 0 ? 100 * rp_growth(shift) / shift.was : NAN);
}

static void
add_row(struct rp_buf *json, const struct rp_comparison *comparison, const struct rp_change *row)
{
	static const char *const figures[] = {"total", "own", "outside_mpi"};

	add_word(json, "verdict", rp_blame_names[row->blame]);
	add_word(json, "change", rp_presence_names[row->presence]);
	add_word(json, "cost", figures[row->figure]);
	add_shift(json, row->shown);
	add_number(json, "percent_of_run", 100 * rp_growth(row->shown) / comparison->length.was);
	add_number(json, "rank", row->shown.rank >= 0 ? (double)row->shown.rank : NAN);
	add_number(json, "p", row->p > 0 ? row->p : NAN);
	rp_buf_adds(json, "\"path\": ");
	add_frames(json, comparison->runs->paths, row->node);
}

static void
add_summary(struct rp_buf *json, const struct rp_comparison *comparison)
{
	const struct rp_runs *runs = comparison->runs;
	struct rp_buf unit = {0};

	rp_unescape(&unit, runs->is_time ? RP_STR("ns") : rp_buf_str(&runs->unit));
	add_word(json, "result", rp_comparison_result(comparison));
	add_word(json, "metric", runs->options.metric);
	add_word(json, "unit", unit.n ? rp_buf_cstr(&unit) : NULL);
	add_word(json, "by", by_name(runs));
	add_shift(json, comparison->length);
	add_number(json, "threshold", comparison->usual.threshold);
	add_number(json, "floor", comparison->usual.floor);
	add_word(json, "limits", comparison->limits_file);
	add_number(json, "ranks_before", (double)ranks_of(runs, RP_BASE));
	add_number(json, "ranks_after", (double)ranks_of(runs, RP_NEW));
	add_number(json, "runs_before", (double)runs->count[RP_BASE]);
	add_number(json, "runs_after", (double)runs->count[RP_NEW]);
	add_number(json, "runs_needed", (double)comparison->runs_needed);
	add_number(json, "alpha", comparison->alpha);
	add_number(json, "comparisons", (double)comparison->tests);
	rp_buf_printf(json, "\"tested\": %s,\n", comparison->tested ? "true" : "false");
	rp_buf_free(&unit);
}

void
rp_print_changes_json(struct rp_writer *out, const struct rp_comparison *comparison)
{
	struct rp_buf json = {0};

	rp_buf_addc(&json, '{');
	add_summary(&json, comparison);
	rp_buf_adds(&json, "\"ignored\": [");
	for (size_t i = 0; i < comparison->ignored.n; i++) {
		rp_buf_adds(&json, i ? ", " : "");
		add_frames(&json, comparison->runs->paths, comparison->ignored.v[i]->node);
	}
	rp_buf_adds(&json, "],\n\"rows\": [");
	for (size_t i = 0; i < comparison->rows.n && rp_write_buf(out, &json); i++) {
		rp_buf_adds(&json, i ? ",\n{" : "\n{");
		add_row(&json, comparison, comparison->rows.v[i]);
		rp_buf_addc(&json, '}');
	}
	rp_buf_adds(&json, "\n]}\n");
	rp_write_buf(out, &json);
	rp_buf_free(&json);
}

/* Values of records are 64-bit integers. */
static int64_t
whole(double amount)
{
	return amount < 0x1p63 ? llround(amount) : INT64_MAX;
}

static void
add_verdict_attrs(struct rp_buf *attrs, const struct rp_change *change)
{
	bool is_blamed = change->blame < RP_UNBLAMED;

	if (change->presence != RP_IN_BOTH)
		rp_attr_add(attrs, "change", rp_str(rp_presence_names[change->presence]));
	if (change->blame != RP_UNBLAMED)
		rp_attr_add(attrs, "verdict", rp_str(rp_blame_names[change->blame]));
	if (is_blamed && change->figure == RP_OWN)
		rp_attr_add_number(attrs, "own", 1);
	if (is_blamed && change->figure != RP_TOTAL && change->shown.rank >= 0)
		rp_attr_add_number(attrs, "selfrank", change->shown.rank);
	if (change->p > 0)
		rp_buf_printf(attrs, " p=%.3g", change->p);
}

static void
add_run_attrs(struct rp_buf *attrs, const struct rp_comparison *comparison)
{
	const struct rp_runs *runs = comparison->runs;

	rp_buf_printf(attrs,
	              " result=%s by=%s runs=%zu wasruns=%zu ranks=%" PRId64 " wasranks=%" PRId64
	              " tested=%d",
	              rp_comparison_result(comparison), by_name(runs), runs->count[RP_NEW],
	              runs->count[RP_BASE], ranks_of(runs, RP_NEW), ranks_of(runs, RP_BASE),
	              comparison->tested);
}

static void
add_attrs(struct rp_buf *attrs, const struct rp_comparison *comparison,
          const struct rp_change *change)
{
	const struct rp_runs *runs = comparison->runs;

	if (strcmp(runs->options.metric, "time") != 0)
		rp_attr_add(attrs, "metric", rp_str(runs->options.metric));
	if (runs->unit.n)
		rp_attr_add_escaped(attrs, "unit", rp_buf_str(&runs->unit));
	rp_attr_add_number(attrs, "was", whole(change->total.was));
	if (!change->lacks_own) {
		rp_attr_add_number(attrs, "self", whole(change->own.now));
		rp_attr_add_number(attrs, "selfwas", whole(change->own.was));
	}
	add_verdict_attrs(attrs, change);
	if (change->node == RP_ROOT)
		add_run_attrs(attrs, comparison);
}

void
rp_write_changes(struct rp_writer *out, const struct rp_comparison *comparison)
{
	const struct rp_tree *paths = comparison->runs->paths;
	struct rp_buf path = {0}, attrs = {0};
	bool ok = true;

	for (uint32_t i = 0; i < rp_tree_size(paths) && ok; i++) {
		const struct rp_change *change = &comparison->changes[comparison->steps[i].node];
		struct rp_id id = {0};

		if (change->total.rank >= 0)
			rp_id_set(&id, RP_RANK, change->total.rank);
		attrs.n = 0;
		add_attrs(&attrs, comparison, change);
		ok = rp_write_for(
		    out, id, NULL,
		    (struct rp_fields){.kind = RP_DIFF,
		                       .valued = true,
		                       .value = whole(change->total.now),
		                       .path = rp_tree_path(paths, change->node, &path),
		                       .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&path);
	rp_buf_free(&attrs);
}
