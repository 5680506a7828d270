/* Prints a profile in the layout of Kokkos' space-time-stack. */
#include <ctype.h>
#include <inttypes.h>

#include "profile/print_profile.h"
#include "text/fast_printf.h"

#define RULE "=================== \n"

struct printer {
	struct rp_writer *out;
	const struct rp_breakdown *breakdown;
	struct rp_buf text, unit, path;
	const char *noun; /* "TIME", or "COST" for other metrics */
};

struct rp_str
rp_type_name(struct rp_frame frame)
{
	return frame.type.n ? frame.type : RP_STR("function");
}

const char *
rp_root_name(bool is_own)
{
	return is_own ? "(outside MPI and regions)" : "(the whole run)";
}

bool
rp_row_is_region(const struct rp_row *row)
{
	return !rp_type_is_kokkos(row->frame.type) && !rp_str_is(row->frame.type, "mpi");
}

static void
add_percent(struct rp_buf *text, double percent)
{
	rp_buf_add_tenths(text, percent);
	rp_buf_adds(text, "% ");
}

static void
add_row(struct printer *self, const struct rp_row *row)
{
	struct rp_buf *text = &self->text;

	rp_buf_adds(text, "|-> ");
	rp_buf_add_scientific(text, row->average);
	rp_buf_addc(text, ' ');
	rp_buf_add(text, rp_buf_str(&self->unit));
	rp_buf_addc(text, ' ');
	add_percent(text, row->share);
	add_percent(text, row->kokkos);
	add_percent(text, row->imbalance);
	if (rp_row_is_region(row)) {
		add_percent(text, row->remainder);
		rp_buf_add_scientific(text, row->kernel_rate);
	} else {
		rp_buf_adds(text, "------");
	}
	rp_buf_addc(text, ' ');
	rp_buf_add_number(text, row->calls);
	rp_buf_addc(text, ' ');
	rp_add_frame_name(text, row->frame);
	rp_buf_adds(text, " [");
	rp_show(text, rp_type_name(row->frame));
	rp_buf_adds(text, "]\n");
}

static void
print_rows(struct printer *self, const char *title, const rp_rows *rows, bool flat)
{
	struct rp_buf indent = {0};

	rp_buf_printf(
	    &self->text,
	    "%s %s %s:\n<average time> <percent of total time> <percent time in Kokkos> "
	    "<percent MPI imbalance> <remainder> <kernels per second> <number of calls> <name> [type]\n" RULE,
	    title, self->noun, flat ? "LIST" : "TREE");
	for (size_t i = 0; i < rows->n && rp_write_buf(self->out, &self->text); i++) {
		const struct rp_row *row = &rows->v[i];

		if (flat && row->parent)
			continue;
		indent.n = 4 * (size_t)(row->depth - 1);
		rp_buf_add(&self->text, rp_buf_str(&indent));
		add_row(self, row);
		rp_buf_adds(&indent, row->is_last ? "    " : "|   ");
	}
	rp_buf_free(&indent);
}

static void
add_space(struct printer *self, const struct rp_space *space)
{
	struct rp_buf *text = &self->text;
	const struct rp_peak *mark = &space->mark;
	size_t name;

	rp_buf_adds(text, "\nKOKKOS ");
	name = text->n;
	rp_show(text, mark->space);
	for (; name < text->n && !rp_str_starts(mark->space, "OpenMPTarget"); name++)
		text->p[name] = (char)toupper((unsigned char)text->p[name]);
	rp_buf_printf(text,
	              " SPACE:\n" RULE
	              "MAX MEMORY ALLOCATED: %.1f kB\nMPI RANK WITH MAX MEMORY: %d\n"
	              "ALLOCATIONS AT TIME OF HIGH WATER MARK:\n",
	              (double)mark->bytes / 1024, mark->rank);
	for (size_t i = 0; i < space->allocations.n && mark->bytes; i++) {
		double share = 100 * (double)space->allocations.v[i].bytes / (double)mark->bytes;

		if (share < 0.1)
			break;
		rp_buf_printf(text, "  %.1f%% ", share);
		rp_add_path_names(text, space->allocations.v[i].path);
		rp_buf_addc(text, '\n');
	}
}

static void
add_memory(struct printer *self, struct rp_peaks *peaks)
{
	struct rp_space **spaces = rp_peaks_order(peaks);
	const struct rp_peak *process = NULL;

	for (struct rp_space **space = spaces; *space; space++)
		if (rp_str_is((*space)->mark.space, RP_PROCESS_SPACE))
			process = &(*space)->mark;
		else
			add_space(self, *space);
	if (process)
		rp_buf_printf(&self->text,
		              "\nHost process high water mark memory consumption: %" PRId64 " kB\n"
		              "  Max: %" PRId64 ", Min: %" PRId64 ", Ave: %" PRId64 " kB\n",
		              process->bytes / 1024, process->bytes / 1024, process->min / 1024,
		              process->sum / process->ranks / 1024);
	free(spaces);
}

static void
add_imbalance(struct printer *self)
{
	const struct rp_breakdown *breakdown = self->breakdown;

	if (breakdown->imbalances.n)
		rp_buf_printf(
		    &self->text,
		    "\n%s LOST TO IMBALANCE:\n<maximum less average> <maximum> <slowest rank> "
		    "<ranks that have the row> <path>\n" RULE,
		    self->noun);
	for (size_t i = 0; i < breakdown->imbalances.n; i++) {
		const struct rp_row *row = &breakdown->imbalances.v[i].row;
		bool is_own = breakdown->imbalances.v[i].is_own;

		rp_buf_printf(&self->text, "  %.2e %s lost, max %.2e %s on rank ",
		              row->max - row->average, self->unit.p, row->max, self->unit.p);
		if (row->maxrank < 0)
			rp_buf_addc(&self->text, '?');
		else
			rp_buf_add_number(&self->text, row->maxrank);
		rp_buf_printf(&self->text, ", %" PRId64 " of %" PRId64 " ranks: ", row->ranks,
		              breakdown->ranks);
		rp_add_path_names(&self->text,
		                  rp_tree_path(breakdown->paths, row->node, &self->path));
		rp_buf_printf(&self->text, "%s\n",
		              row->node == RP_ROOT ? rp_root_name(is_own)
		              : is_own             ? " (own)"
		                                   : "");
	}
}

void
rp_print_times(struct rp_writer *out, const struct rp_breakdown *breakdown, struct rp_peaks *peaks,
               bool flat)
{
	struct printer self = {out, breakdown, .noun = breakdown->is_time ? "TIME" : "COST"};

	rp_show(&self.unit, breakdown->is_time  ? RP_STR("sec")
	                    : breakdown->unit.n ? breakdown->unit
	                                        : breakdown->metric);
	rp_buf_cstr(&self.unit);
	rp_buf_printf(&self.text, "TOTAL %s: %g %s\n", self.noun, breakdown->total,
	              breakdown->is_time ? "seconds" : self.unit.p);
	if (flat) {
		print_rows(&self, "OWN", &breakdown->rows[RP_UP], true);
	} else {
		print_rows(&self, "TOP-DOWN", &breakdown->rows[RP_DOWN], false);
		if (breakdown->has_callers)
			print_rows(&self, "\nBOTTOM-UP", &breakdown->rows[RP_UP], false);
	}
	add_memory(&self, peaks);
	add_imbalance(&self);
	rp_add_unfinished(&self.text, breakdown);
	rp_add_lost_ranks(&self.text, breakdown);
	rp_add_time_summary(&self.text, breakdown);
	rp_write_buf(out, &self.text);
	rp_buf_free(&self.text);
	rp_buf_free(&self.unit);
	rp_buf_free(&self.path);
}
