/* Prints a comparison for other programs: as JSON, and as diff records. */
#include <inttypes.h>
#include <math.h>

#include "diff/print_cells.h"
#include "diff/print_diff.h"

static const char *
by_name(const struct rp_runs *runs)
{
	return runs->options.by == RP_BY_MAX ? "max" : "avg";
}

static const char *
result_name(const struct rp_comparison *comparison)
{
	return comparison->runs->incomplete ? "incomplete"
	       : comparison->regressions    ? "regression"
	                                    : "pass";
}

static int64_t
ranks_of(const struct rp_runs *runs, enum rp_run_side side)
{
	return rp_rankset_count(&rp_runs_of(runs, side)->ranks);
}

static void
add_number(struct rp_json *json, const char *key, double number)
{
	rp_json_real(json, key, "%.15g", number);
}

static void
add_before_after(struct rp_json *json, struct rp_before_after values)
{
	add_number(json, "before", values.was);
	add_number(json, "after", values.now);
	add_number(json, "percent", values.was > 0 ? 100 * rp_growth(values) / values.was : NAN);
}

static void
add_row(struct rp_json *json, const struct rp_comparison *comparison, const struct rp_change *row)
{
	static const char *const figures[] = {"total", "own", "outside_mpi"};

	rp_json_word(json, "verdict", rp_blame_name(row->blame));
	rp_json_word(json, "change", rp_presence_name(row->presence));
	rp_json_word(json, "cost", figures[row->figure]);
	add_before_after(json, row->shown);
	add_number(json, "percent_of_run", 100 * rp_growth(row->shown) / comparison->length.was);
	rp_json_index(json, "rank", row->shown.rank);
	add_number(json, "p", row->p > 0 ? row->p : NAN);
	rp_json_path(json, "path", comparison->runs->paths, row->node);
}

static void
add_summary(struct rp_json *json, const struct rp_comparison *comparison)
{
	const struct rp_runs *runs = comparison->runs;
	struct rp_buf unit = {0};

	rp_unescape(&unit, runs->is_time ? RP_STR("ns") : rp_buf_str(&runs->unit));
	rp_json_word(json, "result", result_name(comparison));
	rp_json_word(json, "metric", runs->options.metric);
	rp_json_word(json, "unit", unit.n ? rp_buf_cstr(&unit) : NULL);
	rp_json_word(json, "by", by_name(runs));
	add_before_after(json, comparison->length);
	add_number(json, "threshold", comparison->usual.threshold);
	add_number(json, "floor", comparison->usual.floor);
	rp_json_word(json, "limits", comparison->limits_file);
	rp_json_integer(json, "ranks_before", ranks_of(runs, RP_BASE));
	rp_json_integer(json, "ranks_after", ranks_of(runs, RP_NEW));
	rp_json_integer(json, "runs_before", runs->count[RP_BASE]);
	rp_json_integer(json, "runs_after", runs->count[RP_NEW]);
	rp_json_integer(json, "runs_needed", comparison->runs_needed);
	add_number(json, "alpha", comparison->alpha);
	rp_json_integer(json, "comparisons", comparison->tests);
	rp_json_bool(json, "tested", comparison->tested);
	add_number(json, "sample_rate", runs->sample_rate ? runs->sample_rate : NAN);
	rp_json_bool(json, "functions_left_out", runs->hides_functions);
	rp_json_bool(json, "not_all_recorded", rp_runs_have_gaps(runs));
	rp_buf_free(&unit);
}

void
rp_print_changes_json(struct rp_writer *out, const struct rp_comparison *comparison)
{
	struct rp_json json = {&(struct rp_buf){0}, .style = RP_JSON_SPACED};

	rp_json_open(&json, NULL, '{');
	add_summary(&json, comparison);
	json.space = "\n";
	rp_json_open(&json, "ignored", '[');
	for (size_t i = 0; i < comparison->ignored.n; i++)
		rp_json_path(&json, NULL, comparison->runs->paths, comparison->ignored.v[i]->node);
	rp_json_close(&json, ']');
	json.space = "\n";
	rp_json_open(&json, "rows", '[');
	for (size_t i = 0; i < comparison->rows.n && rp_write_buf(out, json.out); i++) {
		json.space = "\n";
		rp_json_open(&json, NULL, '{');
		add_row(&json, comparison, comparison->rows.v[i]);
		rp_json_close(&json, '}');
	}
	json.space = "\n";
	rp_json_close(&json, ']');
	rp_json_close(&json, '}');
	rp_buf_addc(json.out, '\n');
	rp_write_buf(out, json.out);
	rp_buf_free(json.out);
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
		rp_attr_add(attrs, "change", rp_str(rp_presence_name(change->presence)));
	if (change->blame != RP_UNBLAMED)
		rp_attr_add(attrs, "verdict", rp_str(rp_blame_name(change->blame)));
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
	              result_name(comparison), by_name(runs), runs->count[RP_NEW],
	              runs->count[RP_BASE], ranks_of(runs, RP_NEW), ranks_of(runs, RP_BASE),
	              comparison->tested);
	if (rp_runs_have_gaps(runs))
		rp_attr_add_number(attrs, "gaps", 1);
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
