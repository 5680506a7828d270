/* Prints the members' recent collectives side by side. */
#include <inttypes.h>

#include "base/hashtable.h"
#include "deadlock/collective_history.h"
#include "deadlock/print_verdict.h"
#include "deadlock/sentences.h"

enum { MOST_COLUMNS = 4, MOST_COMMS = 8, MOST_ROWS = 16 };

struct printer {
	struct rp_buf text, cell;
	int ranges;
	rp_histories groups;
	size_t columns, *widths;
	RP_ARRAY(int64_t) numbers; /* of the rows */
};

static void
add_attr(struct rp_buf *out, const struct rp_mpi_op *op, const char *key, const char *before,
         const char *after)
{
	struct rp_str value = rp_attr(op->attrs, key);

	rp_buf_adds(out, value.n ? before : "");
	rp_show(out, value);
	rp_buf_adds(out, value.n ? after : "");
}

static void
fill_cell(struct rp_buf *cell, const struct rp_history *group, int64_t number)
{
	const struct rp_mpi_op *op = rp_history_at(group, number);
	bool in_library = op && rp_is_behind_library(op->where);

	cell->n = 0;
	if (!op) {
		rp_buf_adds(cell, number < group->calls.v[0]->number ? "?" : "-");
		return;
	}
	rp_show(cell, op->call);
	add_attr(cell, op, "size", " ", " B");
	add_attr(cell, op, "type", " ", "");
	add_attr(cell, op, "root", " root ", "");
	add_attr(cell, op, "op", " ", "");
	rp_buf_adds(cell, in_library ? " in " : "");
	rp_show(cell, in_library ? op->where->entry : RP_STR(""));
	rp_buf_adds(cell, in_library || op->site.n ? " at " : "");
	rp_show(cell, in_library ? op->where->user.place : op->site);
}

/* Calls that go through one helper function are told apart by its callers. */
static void
add_caller(struct printer *self, size_t column, int64_t number)
{
	const struct rp_mpi_op *op = rp_history_at(&self->groups.v[column], number);
	struct rp_frame caller = {0};

	for (size_t i = 0; op && !caller.name.n && i < RP_MIN(self->groups.n, MOST_COLUMNS); i++) {
		const struct rp_mpi_op *other = rp_history_at(&self->groups.v[i], number);

		caller = rp_differing_caller(op->where, other ? other->where : NULL);
	}
	rp_buf_adds(&self->cell, caller.name.n ? " from " : "");
	rp_show(&self->cell, caller.place.n ? caller.place : caller.name);
}

/* The heading is the row of number -1. */
static void
fill_column(struct printer *self, size_t column, int64_t number)
{
	if (number >= 0) {
		fill_cell(&self->cell, &self->groups.v[column], number);
		add_caller(self, column, number);
	} else {
		self->cell.n = 0;
		rp_rankset_phrase(&self->cell, &self->groups.v[column].ranks, self->ranges);
	}
}

static bool
groups_differ(const struct printer *self, int64_t number)
{
	const struct rp_mpi_op *first = NULL;

	for (size_t i = 0; i < self->groups.n; i++) {
		const struct rp_mpi_op *op = rp_history_at(&self->groups.v[i], number);

		if (number < self->groups.v[i].calls.v[0]->number)
			continue;
		if (!op || (first && op != first))
			return true;
		first = op;
	}
	return false;
}

static void
add_row(struct printer *self, int64_t number)
{
	if (number < 0)
		rp_buf_printf(&self->text, "  %8s", "number");
	else
		rp_buf_printf(&self->text, "%c %8" PRId64, groups_differ(self, number) ? '*' : ' ',
		              number);
	for (size_t i = 0; i < self->columns; i++) {
		fill_column(self, i, number);
		rp_buf_printf(&self->text, "  %-*s",
		              i + 1 < self->columns ? (int)self->widths[i] : 0,
		              rp_buf_cstr(&self->cell));
	}
	rp_buf_addc(&self->text, '\n');
}

static int
by_value(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void
list_numbers(struct printer *self, const struct rp_comm *comm)
{
	size_t distinct = 0;

	self->numbers.n = 0;
	for (size_t i = 0; i < comm->pasts.n; i++)
		*RP_PUSH(self->numbers) = comm->pasts.v[i]->number;
	rp_sort(self->numbers.v, self->numbers.n, sizeof(int64_t), by_value, NULL);
	for (size_t i = 0; i < self->numbers.n; i++)
		if (!distinct || self->numbers.v[distinct - 1] != self->numbers.v[i])
			self->numbers.v[distinct++] = self->numbers.v[i];
	self->numbers.n = distinct;
}

/* The last rows are shown, and all from just before the first difference. */
static size_t
first_row(const struct printer *self)
{
	size_t first =
	    self->ranges && self->numbers.n > MOST_ROWS ? self->numbers.n - MOST_ROWS : 0;

	for (size_t i = 0; i < first + 2 && i < self->numbers.n; i++)
		if (groups_differ(self, self->numbers.v[i]))
			return i < 2 ? 0 : i - 2;
	return first;
}

static void
add_table(struct printer *self)
{
	size_t first = first_row(self);

	self->columns = self->ranges ? RP_MIN(self->groups.n, MOST_COLUMNS) : self->groups.n;
	self->widths = rp_alloc(self->columns, sizeof(*self->widths));
	for (size_t i = 0; i < self->columns; i++)
		for (size_t row = first; row <= self->numbers.n; row++) {
			fill_column(self, i, row < self->numbers.n ? self->numbers.v[row] : -1);
			self->widths[i] = RP_MAX(self->widths[i], RP_MIN(self->cell.n, 200));
		}
	add_row(self, -1);
	for (size_t row = first; row < self->numbers.n; row++)
		add_row(self, self->numbers.v[row]);
	if (first)
		rp_buf_printf(&self->text, "  %zu earlier ones agree (--ranges 0 shows all).\n",
		              first);
	if (self->columns < self->groups.n)
		rp_buf_printf(&self->text, "  And %zu more columns (--ranges 0 shows all).\n",
		              self->groups.n - self->columns);
	free(self->widths);
}

/* The largest group comes first, and then the smallest, which are the likely culprits. */
static int
by_size(const void *a, const void *b, void *unused)
{
	const struct rp_history *x = a, *y = b;
	int order = RP_COMPARE(rp_rankset_count(&x->ranks), rp_rankset_count(&y->ranks));

	(void)unused;
	return order ? order : rp_rankset_compare(&x->ranks, &y->ranks);
}

static void
add_comm(struct printer *self, const struct rp_comm *comm)
{
	struct rp_rankset idle = {0};
	struct rp_history largest;

	self->groups = (rp_histories){0};
	rp_histories_of(&self->groups, comm);
	rp_sort(self->groups.v, self->groups.n, sizeof(largest), by_size, NULL);
	largest = self->groups.v[self->groups.n - 1];
	memmove(self->groups.v + 1, self->groups.v, (self->groups.n - 1) * sizeof(largest));
	self->groups.v[0] = largest;
	rp_buf_adds(&self->text, "\nCollectives");
	rp_add_on_comm(&self->text, comm);
	rp_buf_adds(&self->text, ":\n");
	list_numbers(self, comm);
	add_table(self);
	for (size_t i = 0; i < comm->memberships.n; i++)
		rp_rankset_add_set(&idle, &comm->memberships.v[i]->ranks);
	rp_rankset_tidy(&idle);
	for (size_t i = 0; i < self->groups.n; i++)
		rp_rankset_subtract(&idle, &self->groups.v[i].ranks);
	if (idle.n) {
		rp_buf_adds(&self->text, "  None by ");
		rp_rankset_phrase(&self->text, &idle, self->ranges);
		rp_buf_adds(&self->text, ".\n");
	}
	rp_rankset_free(&idle);
	rp_histories_free(&self->groups);
}

static bool
members_differ(const struct rp_comm *comm)
{
	for (size_t i = 0; comm->members && i < comm->pasts.n; i++)
		if (rp_rankset_compare(&comm->pasts.v[i]->ranks, &comm->members->ranks) != 0)
			return true;
	return false;
}

void
rp_print_history(struct rp_writer *out, const struct rp_mpi_state *state, int ranges)
{
	struct printer self = {.ranges = ranges};
	void **comms = rp_table_sorted(state->comms, NULL);
	size_t count = 0;

	/* The communicators whose members differ come first. */
	for (int differ = 1; differ >= 0; differ--)
		for (size_t i = 0; i < rp_table_count(state->comms); i++) {
			const struct rp_comm *comm = comms[i];

			if (comm->pasts.n && members_differ(comm) == differ &&
			    (count++ < MOST_COMMS || !ranges))
				add_comm(&self, comm);
		}
	if (ranges && count > MOST_COMMS)
		rp_buf_printf(&self.text, "\nAnd %zu more communicators (--ranges 0 shows all).\n",
		              count - MOST_COMMS);
	if (!count)
		rp_buf_adds(&self.text, "\nNo collectives were recorded.\n");
	rp_write_buf(out, &self.text);
	rp_buf_free(&self.text);
	rp_buf_free(&self.cell);
	free(self.numbers.v);
	free(comms);
}
