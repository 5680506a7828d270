/* Prints a scaling study: as tables in plain text or Markdown, or as JSON. */
#include <inttypes.h>

#include "diff/print_cells.h"
#include "diff/print_diff.h"
#include "text/units.h"

static const char *
plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static void
add_points(struct rp_buf *text, const struct rp_scaling *scaling, bool markdown)
{
	struct rp_cell_table table = {"rrrrl", .markdown = markdown};
	struct rp_buf name = {0}, *cell;

	rp_buf_adds(rp_next_cell(&table), "ranks");
	rp_buf_adds(rp_next_cell(&table), "time");
	rp_buf_adds(rp_next_cell(&table),
	            scaling->kind == RP_WEAK ? "scaled speed-up" : "speed-up");
	rp_buf_adds(rp_next_cell(&table), "efficiency");
	rp_buf_adds(rp_next_cell(&table), "run");
	for (size_t i = 0; i < scaling->points.n; i++) {
		const struct rp_scaling_point *point = &scaling->points.v[i];

		rp_buf_add_number(rp_next_cell(&table), point->ranks);
		rp_format_duration_padded(rp_next_cell(&table), point->time);
		rp_buf_printf(rp_next_cell(&table), "%.2f", point->speedup);
		rp_buf_printf(rp_next_cell(&table), "%.0f%%", 100 * point->efficiency);
		name.n = 0;
		rp_buf_add_visible(&name, rp_str(point->runs[0]->name));
		rp_add_users_text(cell = rp_next_cell(&table), rp_buf_str(&name), markdown);
		if (point->count > 1)
			rp_buf_printf(cell, " and %zu more (median)", point->count - 1);
	}
	rp_print_cell_table(text, &table);
	rp_buf_free(&name);
}

static void
add_time(struct rp_buf *cell, double ns)
{
	if (ns > 0)
		rp_format_duration_padded(cell, ns);
	else
		rp_buf_addc(cell, '0');
}

static void
add_losses(struct rp_buf *text, const struct rp_scaling *scaling, bool in_mpi, bool markdown)
{
	const struct rp_scaling_point *first = scaling->points.v,
	                              *last = first + scaling->points.n - 1;
	struct rp_cell_table table = {"rrrrrl", .markdown = markdown};

	for (size_t i = 0; i < scaling->losses.n; i++) {
		struct rp_loss loss = scaling->losses.v[i];

		if (loss.in_mpi != in_mpi)
			continue;
		if (!table.cells.n) {
			rp_buf_adds(rp_next_cell(&table), "lost");
			rp_buf_adds(rp_next_cell(&table), "of run");
			rp_buf_printf(rp_next_cell(&table), "%" PRId64 " rank%s", first->ranks,
			              plural(first->ranks));
			rp_buf_printf(rp_next_cell(&table), "%" PRId64 " ranks", last->ranks);
			rp_buf_adds(rp_next_cell(&table), "rank");
			rp_buf_adds(rp_next_cell(&table), "path");
		}
		add_time(rp_next_cell(&table), loss.amount);
		rp_buf_printf(rp_next_cell(&table), "%.1f%%", 100 * loss.amount / last->time);
		add_time(rp_next_cell(&table), rp_scaling_time(first, loss));
		add_time(rp_next_cell(&table), rp_scaling_time(last, loss));
		rp_add_rank_cell(rp_next_cell(&table), loss.rank);
		rp_add_path_cell(rp_next_cell(&table), scaling->runs, loss.node,
		                 loss.is_own ? RP_OWN : RP_TOTAL, markdown);
	}
	if (!table.cells.n)
		return;
	rp_buf_printf(
	    text, "%s:\n%s",
	    in_mpi ? "MPI calls, on average; they include waiting for any work that does not scale"
	    : scaling->runs->options.by == RP_BY_MAX
	        ? "Work that does not scale, on its slowest rank"
	        : "Work that does not scale, on average",
	    markdown ? "\n" : "");
	rp_print_cell_table(text, &table);
}

void
rp_print_scaling(struct rp_writer *out, const struct rp_scaling *scaling, bool markdown)
{
	const struct rp_scaling_point *first = scaling->points.v,
	                              *last = first + scaling->points.n - 1;
	const char *bold = markdown ? "**" : "";
	struct rp_buf text = {0};

	if (scaling->runs->incomplete)
		rp_buf_adds(&text, "INCOMPLETE input, so these figures may be wrong.\n");
	rp_buf_printf(
	    &text, "%s%s scaling from %" PRId64 " to %" PRId64 " ranks: %.0f%% efficiency.%s\n\n",
	    bold, scaling->kind == RP_STRONG ? "Strong" : "Weak", first->ranks, last->ranks,
	    100 * last->efficiency, bold);
	add_points(&text, scaling, markdown);
	add_losses(&text, scaling, false, markdown);
	add_losses(&text, scaling, true, markdown);
	rp_add_gaps_of_runs(&text, scaling->runs, markdown);
	rp_buf_printf(&text, "With perfect scaling, %" PRId64 " ranks would take ", last->ranks);
	rp_format_duration_padded(&text, last->ideal * first->time);
	rp_buf_adds(&text, scaling->losses.n
	                       ? "; \"lost\" is a path's time beyond its part of that.\n"
	                       : ". No path loses much time against that.\n");
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}

static void
add_loss_json(struct rp_json *json, const struct rp_scaling *scaling, struct rp_loss loss)
{
	rp_json_open(json, NULL, '{');
	rp_json_real(json, "lost", "%.15g", loss.amount);
	rp_json_word(json, "cost", loss.is_own ? "own" : "total");
	rp_json_bool(json, "mpi", loss.in_mpi);
	rp_json_index(json, "rank", loss.rank);
	rp_json_open(json, "times", '[');
	for (size_t i = 0; i < scaling->points.n; i++)
		rp_json_real(json, NULL, "%.15g", rp_scaling_time(&scaling->points.v[i], loss));
	rp_json_close(json, ']');
	rp_json_path(json, "path", scaling->runs->paths, loss.node);
	rp_json_close(json, '}');
}

void
rp_print_scaling_json(struct rp_writer *out, const struct rp_scaling *scaling)
{
	struct rp_json json = {&(struct rp_buf){0}, .style = RP_JSON_SPACED};

	rp_json_open(&json, NULL, '{');
	rp_json_word(&json, "scaling", scaling->kind == RP_STRONG ? "strong" : "weak");
	rp_json_bool(&json, "incomplete", scaling->runs->incomplete);
	rp_json_open(&json, "points", '[');
	for (size_t i = 0; i < scaling->points.n; i++) {
		const struct rp_scaling_point *point = &scaling->points.v[i];

		json.space = "\n";
		rp_json_open(&json, NULL, '{');
		rp_json_integer(&json, "ranks", point->ranks);
		rp_json_integer(&json, "runs", point->count);
		rp_json_real(&json, "time", "%.15g", point->time);
		rp_json_real(&json, "speedup", "%.6g", point->speedup);
		rp_json_real(&json, "efficiency", "%.6g", point->efficiency);
		rp_json_close(&json, '}');
	}
	rp_json_close(&json, ']');
	json.space = "\n";
	rp_json_bool(&json, "not_all_recorded", rp_runs_have_gaps(scaling->runs));
	json.space = "\n";
	rp_json_open(&json, "rows", '[');
	for (size_t i = 0; i < scaling->losses.n; i++) {
		json.space = "\n";
		add_loss_json(&json, scaling, scaling->losses.v[i]);
	}
	rp_json_close(&json, ']');
	rp_json_close(&json, '}');
	rp_buf_addc(json.out, '\n');
	rp_write_buf(out, json.out);
	rp_buf_free(json.out);
}
