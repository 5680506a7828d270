/* Prints a profile as JSON, with the keys and layout of Kokkos' space-time-stack. */
#include <math.h>

#include "profile/print_profile.h"
#include "text/json.h"

static void
add_text(struct rp_json *json, const char *key, struct rp_str escaped)
{
	struct rp_buf raw = {0};

	rp_unescape(&raw, escaped);
	rp_json_string(json, key, rp_buf_str(&raw));
	rp_buf_free(&raw);
}

static void
add_row(struct rp_json *json, const struct rp_row *row, size_t id)
{
	rp_json_open(json, NULL, '{');
	rp_json_real(json, "average-time", "%.6e", row->average);
	rp_json_real(json, "percent", "%.1f", row->share);
	rp_json_real(json, "percent-kokkos", "%.1f", row->kokkos);
	rp_json_real(json, "imbalance", "%.1f", row->imbalance);
	if (rp_row_is_region(row)) {
		rp_json_real(json, "remainder", "%.1f", row->remainder);
		rp_json_real(json, "kernels-per-second", "%.2e", row->kernel_rate);
	} else {
		rp_json_word(json, "remainder", "N/A");
		rp_json_word(json, "kernels-per-second", "N/A");
	}
	rp_json_integer(json, "number-of-calls", row->calls);
	rp_json_real(json, "max-time", "%.6e", row->max);
	rp_json_index(json, "slowest-rank", row->maxrank);
	rp_json_integer(json, "ranks", row->ranks);
	if (row->samples)
		rp_json_integer(json, "samples", row->samples);
	add_text(json, "name", row->frame.name);
	if (row->frame.place.n)
		add_text(json, "place", row->frame.place);
	rp_buf_printf(rp_json_item(json, "parent-id"), "\"0x%x\"", (unsigned)row->parent);
	rp_buf_printf(rp_json_item(json, "id"), "\"0x%zx\"", id);
	add_text(json, "kernel-type", rp_type_name(row->frame));
	rp_json_close(json, '}');
}

static void
add_activities(struct rp_json *json, const struct rp_time_summary *summary)
{
	static const char *const keys[RP_ACTIVITIES] = {"computing", "mpi", "file-io",
	                                                "other-waiting"};
	bool has_ranks = summary->most_rank >= 0;

	rp_json_open(json, "summary", '{');
	rp_json_bool(json, "sampled", summary->sample_rate);
	for (int i = 0; i < RP_ACTIVITIES; i++)
		rp_json_real(json, keys[i], "%.6e",
		             rp_activity_name(summary, i) ? summary->average[i] : NAN);
	rp_json_real(json, "least-computing", "%.6e", has_ranks ? summary->least : NAN);
	rp_json_index(json, "least-computing-rank", summary->least_rank);
	rp_json_real(json, "most-computing", "%.6e", has_ranks ? summary->most : NAN);
	rp_json_index(json, "most-computing-rank", summary->most_rank);
	rp_json_real(json, "done-early", "%.6e",
	             summary->last_rank >= 0 ? summary->done_early : NAN);
	rp_json_close(json, '}');
}

static void
add_imbalances(struct rp_json *json, const struct rp_breakdown *breakdown)
{
	struct rp_buf path = {0};

	rp_json_open(json, "lost-to-imbalance", '[');
	for (size_t i = 0; i < breakdown->imbalances.n; i++) {
		const struct rp_imbalance *loss = &breakdown->imbalances.v[i];

		rp_json_open(json, NULL, '{');
		add_text(json, "path", rp_tree_path(breakdown->paths, loss->row.node, &path));
		rp_json_bool(json, "own", loss->is_own);
		rp_json_bool(json, "mpi", loss->in_mpi);
		rp_json_real(json, "lost-time", "%.6e", loss->row.max - loss->row.average);
		rp_json_real(json, "max-time", "%.6e", loss->row.max);
		rp_json_index(json, "slowest-rank", loss->row.maxrank);
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
	rp_buf_free(&path);
}

static void
add_summary(struct rp_json *json, const struct rp_breakdown *breakdown)
{
	struct rp_buf path = {0};

	add_text(json, "metric", breakdown->metric);
	rp_json_real(json, "total-time", "%.9g", breakdown->total);
	rp_json_integer(json, "ranks", breakdown->ranks);
	rp_json_ranks(json, "missing-ranks", &breakdown->missing);
	rp_json_ranks(json, "killed-ranks", &breakdown->rank_status.in_state[RP_KILLED]);
	rp_json_ranks(json, "unseen-ranks", &breakdown->gaps.unseen);
	rp_json_ranks(json, "dropped-ranks", &breakdown->gaps.dropped);
	rp_json_open(json, "unfinished", '[');
	for (size_t i = 0; i < breakdown->unfinished.n; i++) {
		json->space = i ? " " : "";
		add_text(json, NULL,
		         rp_tree_path(breakdown->paths, breakdown->unfinished.v[i], &path));
	}
	json->space = "";
	rp_json_close(json, ']');
	rp_buf_free(&path);
}

void
rp_print_times_json(struct rp_writer *out, const struct rp_breakdown *breakdown, bool flat)
{
	const rp_rows *rows = &breakdown->rows[flat ? RP_UP : RP_DOWN];
	struct rp_json json = {&(struct rp_buf){0}, RP_JSON_KOKKOS, .space = ""};

	rp_json_open(&json, NULL, '{');
	rp_json_open(&json, "space-time-stack-data", '[');
	for (size_t i = 0; i < rows->n; i++) {
		if (flat && rows->v[i].parent)
			continue;
		add_row(&json, &rows->v[i], i + 1);
		rp_write_buf(out, json.out);
	}
	json.space = rows->n ? NULL : "\n\n";
	rp_json_close(&json, ']');
	add_summary(&json, breakdown);
	if (breakdown->has_summary)
		add_activities(&json, &breakdown->summary);
	add_imbalances(&json, breakdown);
	rp_json_close(&json, '}');
	rp_buf_addc(json.out, '\n');
	rp_write_buf(out, json.out);
	rp_buf_free(json.out);
}
