/* Chooses the call paths that account for lost time. */
#include "profile/losses.h"
#include "calltree/frame_names.h"

/* A caller is listed in place of its callees unless its FEW largest explain this share of it. */
#define EXPLAINED 0.75
enum { FEW = 3, NO_CALLER = -2 };

struct node {
	float largest[FEW]; /* of the losses chosen here or below, in descending order */
	int32_t covered;    /* the rank whose losses a caller stands for, or NO_CALLER */
	bool in_mpi, has_mpi, has_children, is_chosen;
};

static void
keep_largest(struct node *node, float amount)
{
	for (int i = 0; i < FEW; i++)
		if (amount > node->largest[i]) {
			float smaller = node->largest[i];

			node->largest[i] = amount;
			amount = smaller;
		}
}

static void
choose_at(struct node *node, struct rp_loss total, struct rp_loss own, rp_losses *losses)
{
	double explained = 0;

	if (node->has_children && own.amount > 0) {
		*RP_PUSH(*losses) = own;
		keep_largest(node, (float)own.amount);
	}
	for (int i = 0; i < FEW; i++)
		explained += node->largest[i];
	if (node->has_mpi || total.amount <= 0 || explained >= EXPLAINED * total.amount)
		return;
	*RP_PUSH(*losses) = total;
	*node = (struct node){{(float)total.amount}, total.rank, node->in_mpi, .is_chosen = true};
}

static void
drop_covered(const struct rp_tree *tree, struct node *nodes, rp_losses *losses)
{
	size_t kept = 0;

	nodes->covered = nodes->is_chosen ? nodes->covered : NO_CALLER;
	for (uint32_t i = 1; i < rp_tree_size(tree); i++)
		if (!nodes[i].is_chosen)
			nodes[i].covered = nodes[rp_tree_parent(tree, i)].covered;
	for (size_t i = 0; i < losses->n; i++) {
		struct rp_loss loss = losses->v[i];
		uint32_t caller = loss.is_own ? loss.node : rp_tree_parent(tree, loss.node);

		if ((loss.node == RP_ROOT && !loss.is_own) || nodes[caller].covered != loss.rank)
			losses->v[kept++] = loss;
	}
	losses->n = kept;
}

/* Nodes are numbered in order of arrival, so ties are broken by the text of the paths. */
static int
compare_losses(const void *a, const void *b, void *tree)
{
	const struct rp_loss *x = a, *y = b;
	uint32_t first = x->node, second = y->node;

	if (x->in_mpi != y->in_mpi || x->amount != y->amount)
		return x->in_mpi != y->in_mpi ? RP_COMPARE(x->in_mpi, y->in_mpi)
		                              : RP_COMPARE(y->amount, x->amount);
	if (rp_tree_depth(tree, first) != rp_tree_depth(tree, second))
		return RP_COMPARE(rp_tree_depth(tree, first), rp_tree_depth(tree, second));
	while (rp_tree_parent(tree, first) != rp_tree_parent(tree, second)) {
		first = rp_tree_parent(tree, first);
		second = rp_tree_parent(tree, second);
	}
	return first == second
	           ? RP_COMPARE(x->is_own, y->is_own)
	           : rp_str_compare(rp_tree_frame(tree, first), rp_tree_frame(tree, second));
}

/* Small losses outside MPI leave a third of the list to MPI calls. */
static void
cut_list(rp_losses *losses, size_t most)
{
	size_t work = 0, calls, kept;

	while (work < losses->n && !losses->v[work].in_mpi)
		work++;
	calls = losses->n - work;
	kept = RP_MIN(work, most - RP_MIN(calls, most / 3));
	calls = RP_MIN(calls, most - kept);
	for (size_t i = 0; i < calls; i++)
		losses->v[kept + i] = losses->v[work + i];
	losses->n = kept + calls;
}

rp_losses
rp_losses_choose(const struct rp_tree *tree, rp_loss_source *source, void *context, size_t most)
{
	struct node *nodes = rp_alloc(rp_tree_size(tree), sizeof(*nodes));
	rp_losses losses = {0};

	for (uint32_t i = 1; i < rp_tree_size(tree); i++)
		nodes[i].in_mpi = nodes[rp_tree_parent(tree, i)].in_mpi ||
		                  rp_frame_is_mpi(rp_frame_split(rp_tree_frame(tree, i)));
	for (uint32_t i = rp_tree_size(tree); i-- > 0;) {
		struct node *node = &nodes[i], *parent = &nodes[rp_tree_parent(tree, i)];
		struct rp_loss total = {i, .rank = -1, .in_mpi = node->in_mpi},
		               own = {i, .rank = -1, .is_own = true};

		if (parent->in_mpi || !source(context, i, &total, &own))
			continue;
		choose_at(node, total, own, &losses);
		if (i == RP_ROOT)
			break;
		parent->has_children = true;
		parent->has_mpi |= node->in_mpi || node->has_mpi;
		for (int j = 0; j < FEW; j++)
			keep_largest(parent, node->largest[j]);
	}
	drop_covered(tree, nodes, &losses);
	rp_sort(losses.v, losses.n, sizeof(*losses.v), compare_losses, (void *)tree);
	cut_list(&losses, most);
	free(nodes);
	return losses;
}
