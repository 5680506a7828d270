/* Groups a tree's values by function and variable, and keeps the variables that have several. */
#include <ctype.h>

#include "base/hashtable.h"
#include "stacks/differing_values.h"

enum { SHORTEST_ADDRESS = 5 };

struct finder {
	struct rp_differences *found;
	struct rp_table *variables; /* by function and name */
	struct rp_table *indices;   /* of a value among its variable's, by variable and text */
	struct rp_buf key;
};

static void
add_without_addresses(struct rp_buf *out, struct rp_str text)
{
	for (bool in_string = false; text.n; text = rp_str_from(text, 1)) {
		size_t end = 2;

		in_string ^= *text.p == '"';
		while (rp_str_starts(text, "0x") && end < text.n &&
		       isxdigit((unsigned char)text.p[end]))
			end++;
		if (!in_string && end >= 2 + SHORTEST_ADDRESS) {
			rp_buf_adds(out, "0x...");
			text = rp_str_from(text, end - 1);
		} else {
			rp_buf_addc(out, *text.p);
		}
	}
}

static void
start_key(struct rp_buf *key, size_t number)
{
	key->n = 0;
	rp_buf_add(key, RP_KEY(number));
}

static void
add_value(struct finder *self, size_t branch, const struct rp_value *value)
{
	struct rp_differing *variable;
	size_t *index;
	bool fresh;

	start_key(&self->key, branch);
	rp_buf_add(&self->key, value->name);
	variable = rp_table_put(self->variables, rp_buf_str(&self->key), &fresh);
	if (fresh)
		*variable = (struct rp_differing){branch, value->name, value->is_param, {0}};
	start_key(&self->key, rp_table_index(variable));
	add_without_addresses(&self->key, value->value);
	index = rp_table_put(self->indices, rp_buf_str(&self->key), &fresh);
	if (fresh || !variable->values.n) {
		*index = variable->values.n;
		*RP_PUSH(variable->values) = (struct rp_distinct_value){.text = value->value};
	} else if (!rp_str_equal(variable->values.v[*index].text, value->value)) {
		variable->values.v[*index].text = rp_arena_copy(
		    &self->found->text, rp_str_from(rp_table_key(index), sizeof(size_t)));
	}
	rp_rankset_add_set(&variable->values.v[*index].ranks, &value->ranks);
}

static void
add_values(struct finder *self, const struct rp_stack_tree *tree)
{
	struct rp_table *functions = rp_table_create(sizeof(size_t));
	size_t *first_of = rp_alloc(tree->branches.n, sizeof(*first_of));

	for (size_t i = 1; i < tree->branches.n; i++) {
		const struct rp_branch *branch = &tree->branches.v[i];
		size_t *first;

		start_key(&self->key, first_of[branch->parent]);
		rp_buf_add(&self->key, branch->frame.name);
		first = rp_table_put(functions, rp_buf_str(&self->key), NULL);
		first_of[i] = *first = *first ? *first : i;
		for (size_t j = 0; j < branch->value_count; j++)
			if (!branch->values[j].is_declared_later)
				add_value(self, *first, &branch->values[j]);
	}
	rp_table_destroy(functions);
	free(first_of);
}

static int
by_lowest_rank(const void *a, const void *b, void *unused)
{
	(void)unused;
	return rp_rankset_compare(&((const struct rp_distinct_value *)a)->ranks,
	                          &((const struct rp_distinct_value *)b)->ranks);
}

static int
by_interest(const void *a, const void *b, void *context)
{
	const struct rp_differing *x = a, *y = b;
	const struct rp_branch *branches = context;
	int order = RP_COMPARE(branches[y->branch].depth, branches[x->branch].depth);

	order = order ? order : RP_COMPARE(x->branch, y->branch);
	order = order ? order : RP_COMPARE(x->values.n, y->values.n);
	order = order ? order : RP_COMPARE(y->is_param, x->is_param);
	return order ? order : rp_str_compare(x->name, y->name);
}

static void
free_variable(struct rp_differing *variable)
{
	for (size_t i = 0; i < variable->values.n; i++)
		rp_rankset_free(&variable->values.v[i].ranks);
	free(variable->values.v);
}

static void
keep_if_differing(struct rp_differences *found, struct rp_differing *variable)
{
	size_t known = 0;

	for (size_t i = 0; i < variable->values.n; i++) {
		rp_rankset_tidy(&variable->values.v[i].ranks);
		known += !rp_str_starts(variable->values.v[i].text, "<");
	}
	if (known < 2) {
		free_variable(variable);
		return;
	}
	rp_sort(variable->values.v, variable->values.n, sizeof(*variable->values.v), by_lowest_rank,
	        NULL);
	*RP_PUSH(found->variables) = *variable;
}

void
rp_find_differences(struct rp_differences *found, const struct rp_stack_tree *tree)
{
	struct finder self = {found,
	                      rp_table_create(sizeof(struct rp_differing)),
	                      rp_table_create(sizeof(size_t)),
	                      {0}};

	*found = (struct rp_differences){0};
	add_values(&self, tree);
	for (size_t i = 0; i < rp_table_count(self.variables); i++)
		keep_if_differing(found, rp_table_at(self.variables, i));
	rp_sort(found->variables.v, found->variables.n, sizeof(*found->variables.v), by_interest,
	        tree->branches.v);
	rp_table_destroy(self.variables);
	rp_table_destroy(self.indices);
	rp_buf_free(&self.key);
}

void
rp_differences_free(struct rp_differences *found)
{
	for (size_t i = 0; i < found->variables.n; i++)
		free_variable(&found->variables.v[i]);
	free(found->variables.v);
	rp_arena_free(&found->text);
}
