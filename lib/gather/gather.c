/* Sets up the tree and the inputs of one rank, and runs its threads. */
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

/* An empty handler. Unlike SIG_IGN, it is not inherited by the commands that we start. */
static void
let_write_fail(int signal)
{
	(void)signal;
}

static int *
plan_tree(struct rp_tree_rank *self, const char *names, size_t name_size)
{
	struct rp_expected_inputs *expected = &self->expected;
	int size = self->world.size, *parents;

	expected->host_names = rp_table_create(0);
	expected->hosts = rp_alloc((size_t)size, sizeof(*expected->hosts));
	for (int rank = 0; rank < size; rank++)
		expected->hosts[rank] = (int)rp_table_index(
		    rp_table_put(expected->host_names, rp_str(names + rank * name_size), NULL));
	parents = rp_tree_parents(expected->hosts, size, self->task.options->fanout);
	for (int rank = 1; rank < size; rank++)
		rp_info(RP_DETAILED, "gather rank %d on %s sends to %d on %s", rank,
		        names + rank * name_size, parents[rank], names + parents[rank] * name_size);
	return parents;
}

static void
find_neighbours(struct rp_tree_rank *self)
{
	struct rp_world world = self->world;
	char name[HOST_NAME_MAX + 1] = {0}, *names;
	int *parents;

	memccpy(name, rp_host_name(), '\0', HOST_NAME_MAX);
	names = rp_world_gather(world, RP_KEY(name));
	parents = names ? plan_tree(self, names, sizeof(name))
	                : rp_alloc((size_t)world.size, sizeof(*parents));
	rp_world_broadcast(world, parents, world.size);
	self->parent = parents[world.rank];
	if (self->parent >= 0)
		self->up = rp_queue_create(TO_PARENT, self->wake_fd);
	for (int rank = 0; rank < world.size; rank++)
		if (parents[rank] == world.rank)
			*RP_PUSH(self->children) = (struct rp_tree_child){
			    rank, rp_queue_create(FROM_CHILD, self->wake_fd)};
	free(parents);
	free(names);
}

static void
find_inputs(struct rp_tree_rank *self)
{
	struct rp_buf messages = {0};

	rp_diag_divert(&messages);
	self->expected.of_commands = self->task.options->operands.after_dashes;
	if (!self->expected.of_commands)
		self->subtree.counts.refused = !rp_assign_files(self->world, self->task.options,
		                                                &self->assignment, &self->expected);
	else if (!self->up)
		rp_expected_inputs_add(&self->expected,
		                       (struct rp_interval){0, self->world.size - 1}, NULL);
	rp_diag_divert(NULL);
	rp_notes_add(&self->subtree.notes, rp_buf_str(&messages), &(struct rp_rankset){0});
	rp_buf_free(&messages);
	if (!self->up)
		rp_info(RP_VERBOSE, "%d inputs for %d ranks on %zu hosts", self->expected.count,
		        self->world.size, rp_table_count(self->expected.host_names));
}

/* SELF is never freed: abandoned threads, and MPI, may use it until the process exits. */
void
rp_gather(const struct rp_gather_options *options)
{
	static struct rp_tree_rank self = {.output.lock = PTHREAD_MUTEX_INITIALIZER};
	pthread_t worker;
	bool is_healthy;

	self.task.options = options;
	self.task.current_input = INT32_MAX;
	self.world = rp_world_init(options->rank_timeout);
	self.wake_fd = eventfd(0, EFD_CLOEXEC);
	signal(SIGPIPE, let_write_fail);
	signal(SIGCHLD, SIG_DFL);
	find_neighbours(&self);
	find_inputs(&self);
	rp_world_barrier(self.world);
	if (!self.up)
		self.progress = rp_progress_create(&self.expected, options->shows_progress);
	rp_thread_start(&worker, rp_tree_rank_work, &self);
	is_healthy = rp_transport_run(&self);
	if (!is_healthy && self.parent == 0)
		rp_error("gather rank 0 stopped answering (see --rank-timeout)");
	if (self.finished)
		pthread_join(worker, NULL);
	rp_world_exit(self.world, !is_healthy,
	              is_healthy || !self.up ? self.status : RP_EXIT_TROUBLE);
}
