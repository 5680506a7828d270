#include <limits.h>
#include <signal.h>
#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "base/host.h"
#include "base/parallel.h"
#include "gather/gather.h"
#include "gather/mpi_transport.h"
#include "gather/topology.h"

enum { FROM_CHILD = 2, TO_PARENT = 2 };

/* Unlike ignoring, this is not handed down to commands. */
static void
let_write_fail(int signal)
{
	(void)signal;
}

static int *
plan_tree(struct rp_node *node, const char *names, size_t name_size)
{
	struct rp_expected_inputs *roster = &node->roster;
	int size = node->world.size, *parents;

	roster->host_names = rp_table_create(0);
	roster->hosts = rp_alloc((size_t)size, sizeof(*roster->hosts));
	for (int rank = 0; rank < size; rank++)
		roster->hosts[rank] = (int)rp_table_index(
		    rp_table_put(roster->host_names, rp_str(names + rank * name_size), NULL));
	parents = rp_shape_tree(roster->hosts, size, node->task.options->fanout);
	for (int rank = 1; rank < size; rank++)
		rp_info(RP_DETAILED, "gather rank %d on %s sends to %d on %s", rank,
		        names + rank * name_size, parents[rank], names + parents[rank] * name_size);
	return parents;
}

static void
take_place(struct rp_node *node)
{
	struct rp_world world = node->world;
	char name[HOST_NAME_MAX + 1] = {0}, *names;
	int *parents;

	memccpy(name, rp_host_name(), '\0', HOST_NAME_MAX);
	names = rp_world_collect(world, RP_KEY(name));
	parents = names ? plan_tree(node, names, sizeof(name))
	                : rp_alloc((size_t)world.size, sizeof(*parents));
	rp_world_share(world, parents, world.size);
	node->parent = parents[world.rank];
	if (node->parent >= 0)
		node->up = rp_queue_create(TO_PARENT, node->bell);
	for (int rank = 0; rank < world.size; rank++)
		if (parents[rank] == world.rank)
			*RP_PUSH(node->children) =
			    (struct rp_inlet){rank, rp_queue_create(FROM_CHILD, node->bell)};
	free(parents);
	free(names);
}

static void
find_inputs(struct rp_node *node)
{
	struct rp_buf said = {0};

	rp_diag_divert(&said);
	node->roster.of_commands = node->task.options->operands.after_dashes;
	if (!node->roster.of_commands)
		node->account.counts.refused =
		    !rp_assign_files(node->world, node->task.options, &node->hand, &node->roster);
	else if (!node->up)
		rp_expected_inputs_add(&node->roster, (struct rp_interval){0, node->world.size - 1},
		                       NULL);
	rp_diag_divert(NULL);
	rp_notes_add(&node->account.notes, rp_buf_str(&said), &(struct rp_rankset){0});
	rp_buf_free(&said);
	if (!node->up)
		rp_info(RP_VERBOSE, "%d inputs for %d ranks on %zu hosts", node->roster.count,
		        node->world.size, rp_table_count(node->roster.host_names));
}

/* The node is never freed: threads that were left behind, and MPI, may use it to the end. */
void
rp_gather(const struct rp_gather_options *options)
{
	static struct rp_node node = {.outlet.lock = PTHREAD_MUTEX_INITIALIZER};
	pthread_t worker;
	bool is_sound;

	node.task.options = options;
	node.task.current_input = INT32_MAX;
	node.world = rp_world_join(options->rank_timeout);
	node.bell = eventfd(0, EFD_CLOEXEC);
	signal(SIGPIPE, let_write_fail);
	signal(SIGCHLD, SIG_DFL);
	take_place(&node);
	find_inputs(&node);
	rp_world_settle(node.world);
	if (!node.up)
		node.progress = rp_progress_create(&node.roster, options->shows_progress);
	rp_thread_start(&worker, rp_node_work, &node);
	is_sound = rp_post_run(&node);
	if (!is_sound && node.parent == 0)
		rp_error("gather rank 0 stopped answering for --rank-timeout");
	if (node.finished)
		pthread_join(worker, NULL);
	rp_world_leave(node.world, !is_sound, is_sound || !node.up ? node.status : RP_EXIT_TROUBLE);
}
