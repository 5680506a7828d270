/* MPI runs from the first MPI_Init or MPI_Session_init until all that were started have ended. */
#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "probe/spans.h"
#include "shm/ticks.h"
#include "wrappers/barriers.h"
#include "wrappers/comms.h"
#include "wrappers/startup.h"
#include "wrappers/weak_symbols.h"

enum { MOST_SESSIONS = 64 };

static struct {
	pthread_mutex_t lock;
	rp_word sessions[MOST_SESSIONS];
	int session_count;
	bool has_attribute;         /* on MPI_COMM_SELF */
	struct rp_call *finalizing; /* MPI_Finalize, while the program's callbacks may still run */
	atomic_bool seen;           /* a call that starts MPI has come through the probe */
} mpi = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The directory has a link for each thread. */
static int
count_threads(void)
{
	int saved = errno;
	struct stat st;
	int links = stat("/proc/self/task", &st) == 0 ? (int)st.st_nlink : 0;

	errno = saved;
	return links;
}

/* Takes the group of all ranks from the world or from a session, whichever is still there. */
static void
find_everyone(struct rp_map *map)
{
	rp_word old = rp_mpi.everyone, group = 0;
	bool found = rp_mpi.has_world ? !rp_mpi.Comm_group(rp_mpi.abi.world, &group)
	                              : mpi.session_count && rp_mpi.Group_from_session_pset &&
	                                    !rp_mpi.Group_from_session_pset(mpi.sessions[0],
	                                                                    "mpi://WORLD", &group);

	rp_mpi.everyone = rp_handle_at(&group, 0);
	if (found) {
		rp_mpi.Group_rank(rp_mpi.everyone, &map->mpi_rank);
		rp_mpi.Group_size(rp_mpi.everyone, &map->mpi_size);
		rp_comms_start();
	}
	rp_mpi.running = found;
	if (old)
		rp_mpi.Group_free(&old);
}

static void
note_progress(void)
{
	struct rp_map_thread *thread = rp_span_thread();

	if (thread)
		rp_note_progress(&thread->activity);
}

static void
begin_leaving_out(struct rp_map *map)
{
	map->leaving_out_since = rp_ticks(map->clock.cycles);
	note_progress();
}

/* Returns the ticks that were left out. */
static uint64_t
end_leaving_out(struct rp_map *map)
{
	uint64_t taken;

	note_progress();
	taken = rp_ticks(map->clock.cycles) - map->leaving_out_since;
	map->left_out += taken;
	map->leaving_out_since = 0;
	return taken;
}

static void
remove_session(const void *handle)
{
	for (int i = 0; handle && i < mpi.session_count; i++)
		if (mpi.sessions[i] == rp_handle_at(handle, 0))
			mpi.sessions[i] = mpi.sessions[--mpi.session_count];
}

static void
begin_shutdown(const struct rp_call *call)
{
	struct rp_map *map = rp_probe_at(0);

	pthread_mutex_lock(&mpi.lock);
	if (call->row->session)
		remove_session((const void *)call->args[call->row->session]);
	else
		rp_mpi.has_world = false;
	map->finalized = !rp_mpi.has_world && !mpi.session_count;
	if (rp_mpi.running && rp_mpi.strict && map->finalized)
		rp_barriers_finish();
	if (rp_mpi.running)
		find_everyone(map);
	pthread_mutex_unlock(&mpi.lock);
	begin_leaving_out(map);
}

static int
copy_nothing(rp_word comm, int key, void *state, void *in, void *out, int *flag)
{
	(void)comm, (void)key, (void)state, (void)in, (void)out;
	return *flag = 0;
}

static int
after_callbacks(rp_word comm, int key, void *value, void *state)
{
	const struct rp_call *call = mpi.finalizing;

	(void)comm, (void)key, (void)value, (void)state;
	mpi.finalizing = NULL;
	if (call) {
		rp_outer_call = call->open;
		begin_shutdown(call);
	}
	return 0;
}

/*
 * MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first, and their callbacks
 * may still communicate; those of HDF5 and PETSc do. The oldest attribute tells when they are done.
 */
static void
set_first_attribute(void)
{
	int key;

	if (mpi.has_attribute ||
	    rp_mpi.Comm_create_keyval(copy_nothing, after_callbacks, &key, NULL))
		return;
	mpi.has_attribute = !rp_mpi.Comm_set_attr(rp_mpi.abi.self, key, NULL);
	rp_mpi.Comm_free_keyval(&key);
}

/* A session's thread level is hidden in an info object, so it is taken to be the highest. */
static void
begin_following(struct rp_map *map, rp_word session)
{
	int level = rp_mpi.abi.thread_multiple;

	if (!session) {
		rp_mpi.has_world = true;
		rp_mpi.Query_thread(&level);
		set_first_attribute();
	} else if (mpi.session_count < MOST_SESSIONS) {
		mpi.sessions[mpi.session_count++] = session;
	}
	rp_mpi.multiple |= level == rp_mpi.abi.thread_multiple;
	rp_mpi.strict = map->strict;
	rp_mpi.sync_sends = map->sync_sends || map->strict;
	rp_mpi.numbers = map->traces || map->strict;
	map->multiple = rp_mpi.multiple;
	map->unordered |= rp_mpi.multiple;
	if (!rp_mpi.running)
		find_everyone(map);
}

void
rp_follow_startup(struct rp_call *call)
{
	struct rp_map *map = rp_probe_at(0);
	bool first = !atomic_exchange(&mpi.seen, true);
	const void *session =
	    call->row->session ? (const void *)call->args[call->row->session] : NULL;
	int threads = count_threads(), saved;
	uint64_t taken;

	rp_unbind_weak_symbols();
	map->finalized = false;
	begin_leaving_out(map);
	rp_call_run(call);
	taken = end_leaving_out(map);
	map->start_up += first ? taken : 0;
	if (call->result)
		return;
	saved = errno;
	map->mpi_threads = (first ? 0 : map->mpi_threads) + count_threads() - threads;
	pthread_mutex_lock(&mpi.lock);
	if (rp_mpi_learn())
		begin_following(map, session ? rp_handle_at(session, 0) : 0);
	else
		map->unknown_mpi = true;
	pthread_mutex_unlock(&mpi.lock);
	errno = saved;
}

void
rp_follow_shutdown(struct rp_call *call)
{
	struct rp_map *map = rp_probe_at(0);

	if (!rp_mpi.running)
		rp_join_late();
	if (!call->row->session && rp_mpi.has_world && mpi.has_attribute) {
		mpi.finalizing = call;
		rp_outer_call = NULL;
		note_progress();
	} else {
		begin_shutdown(call);
	}
	rp_call_run(call);
	if (mpi.finalizing == call) { /* A callback has failed, and MPI has skipped the rest. */
		mpi.finalizing = NULL;
		rp_mpi.running = rp_mpi.has_world = false;
		map->finalized = true;
	} else {
		end_leaving_out(map);
	}
}

RP_RARE bool
rp_join_late(void)
{
	struct rp_map *map = rp_probe_at(0);
	int started = 0, ended = 0, saved = errno;

	if (mpi.seen)
		return false;
	pthread_mutex_lock(&mpi.lock);
	if (!rp_mpi_learn()) {
		map->unknown_mpi = true;
		mpi.seen = true;
	} else if (!mpi.seen && !rp_mpi.Initialized(&started) && started &&
	           !rp_mpi.Finalized(&ended) && !ended) {
		map->bypassed = true;
		mpi.seen = true;
		begin_following(map, 0);
	}
	pthread_mutex_unlock(&mpi.lock);
	errno = saved;
	return rp_mpi.running;
}
