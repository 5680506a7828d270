#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/launcher.h"
#include "fanin/feed.h"
#include "record/open.h"

enum { FULL_CHUNK = 1 << 20, CANNOT_RUN = 127 };

struct rp_feed {
	struct rp_intake *intake;
	const rp_files *files;
	char *command; /* for messages */
	pid_t child;
	int pipe;

	int32_t rank; /* of the current input, or -1 */
	struct rp_buf lines;
	struct rp_rankset lost;

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct rp_buf ready;
	bool done;
};

static void
add_block(void *context, int worker, struct rp_block *block)
{
	struct rp_feed *feed = context;
	struct rp_record rec;

	(void)worker;
	while (rp_next(block, &rec))
		rp_record_format_ranked(&feed->lines, &rec, feed->rank);
}

/* Lines pile up only while the last ones have not been taken, and only to a limit. */
static bool
offer(void *context, int worker, struct rp_block *block)
{
	struct rp_feed *feed = context;

	(void)worker;
	(void)block;
	pthread_mutex_lock(&feed->lock);
	while (feed->ready.n >= FULL_CHUNK)
		pthread_cond_wait(&feed->changed, &feed->lock);
	rp_buf_add(&feed->ready, rp_buf_str(&feed->lines));
	pthread_cond_broadcast(&feed->changed);
	pthread_mutex_unlock(&feed->lock);
	feed->lines.n = 0;
	return true;
}

static void
lose(struct rp_feed *feed)
{
	if (feed->rank >= 0)
		rp_rankset_add(&feed->lost, feed->rank, feed->rank);
}

/* One input's failure does not stop the next. */
static bool
drain(struct rp_feed *feed, struct rp_reader *in)
{
	uint64_t incomplete = feed->intake->incomplete;
	bool ok = rp_read_blocks(in, &(struct rp_pass){add_block, offer, feed});

	rp_reader_close(in);
	if (!ok || feed->intake->incomplete > incomplete)
		lose(feed);
	return ok;
}

static bool
read_files(struct rp_feed *feed)
{
	bool ok = true;

	for (size_t i = 0; i < feed->files->n; i++) {
		feed->intake->failed = false;
		feed->rank = feed->files->v[i].rank;
		ok &= drain(feed, rp_reader_open(feed->intake, &feed->files->v[i].path, 1));
	}
	return ok;
}

/* A command may have nothing to say: its status tells whether it died. */
static bool
read_command(struct rp_feed *feed)
{
	struct rp_source *source = rp_source_adopt(feed->pipe, feed->command);
	bool ok = true;
	int status = 0;

	if (rp_source_peek(source, 1).n || rp_source_error(source))
		ok = drain(feed, rp_reader_on(feed->intake, source));
	else
		rp_source_close(source);
	if (!ok)
		kill(feed->child, SIGKILL);
	while (waitpid(feed->child, &status, 0) < 0 && errno == EINTR)
		continue;
	if (!ok || status == 0)
		return ok;
	if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_RUN)
		return rp_error("%s: not found or cannot be run (status %d)", feed->command,
		                CANNOT_RUN);
	rp_info(feed->intake->accept_partial ? RP_NORMAL : RP_QUIET, "%s: %s %d", feed->command,
	        WIFEXITED(status) ? "exited with status" : "was killed by signal",
	        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	feed->intake->incomplete++;
	lose(feed);
	return true;
}

static void *
run(void *context)
{
	struct rp_feed *feed = context;
	bool ok = feed->files ? read_files(feed) : feed->child > 0 && read_command(feed);

	feed->intake->failed = !ok;
	pthread_mutex_lock(&feed->lock);
	feed->done = true;
	pthread_cond_broadcast(&feed->changed);
	pthread_mutex_unlock(&feed->lock);
	return NULL;
}

static struct rp_feed *
start(struct rp_feed model)
{
	struct rp_feed *feed = rp_alloc(1, sizeof(*feed));
	int error;

	*feed = model;
	pthread_mutex_init(&feed->lock, NULL);
	pthread_cond_init(&feed->changed, NULL);
	if ((error = pthread_create(&feed->thread, NULL, run, feed))) {
		feed->thread = pthread_self();
		feed->done = feed->intake->failed = true;
		rp_error("cannot start a thread: %s", strerror(error));
	}
	return feed;
}

struct rp_feed *
rp_feed_files(struct rp_intake *intake, const rp_files *files)
{
	return start((struct rp_feed){.intake = intake, .files = files});
}

/* The command gets none of MPI's sockets, nor our binding to a core, and does not outlive us. */
static _Noreturn void
become(char *const *argv, char *const *environment, int output, pid_t parent)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0) {
		closefrom(STDERR_FILENO + 1);
		execvpe(argv[0], argv, environment);
	}
	_exit(CANNOT_RUN);
}

struct rp_feed *
rp_feed_command(struct rp_intake *intake, char *const *argv, int rank)
{
	struct rp_feed feed = {
	    .intake = intake, .rank = rank, .command = rp_format("%s on rank %d", argv[0], rank)};
	RP_ARRAY(char *) words = {0}, environment = {0};
	pid_t self = getpid();
	int ends[2] = {-1, -1};

	do
		*RP_PUSH(words) = rp_pattern_expand(*argv, rank);
	while (*++argv);
	*RP_PUSH(words) = NULL;
	for (char **entry = environ; *entry; entry++)
		if (!rp_is_launcher_variable(*entry))
			*RP_PUSH(environment) = *entry;
	*RP_PUSH(environment) = NULL;
	if (pipe2(ends, O_CLOEXEC) != 0 || (feed.child = fork()) < 0)
		rp_error("%s: %s", feed.command, strerror(errno));
	else if (feed.child == 0)
		become(words.v, environment.v, ends[1], self);
	close(ends[1]);
	feed.pipe = ends[0];
	while (words.n)
		free(words.v[--words.n]);
	free(words.v);
	free(environment.v);
	return start(feed);
}

bool
rp_feed_take(struct rp_feed *feed, struct rp_buf *chunk)
{
	struct rp_buf empty = {chunk->p, 0, chunk->capacity};

	pthread_mutex_lock(&feed->lock);
	*chunk = feed->ready;
	feed->ready = empty;
	pthread_cond_broadcast(&feed->changed);
	pthread_mutex_unlock(&feed->lock);
	return chunk->n > 0;
}

void
rp_feed_await(struct rp_feed *feed, int64_t ns)
{
	struct timespec deadline = rp_timespec(rp_clock(CLOCK_REALTIME) + ns);

	pthread_mutex_lock(&feed->lock);
	if (!feed->ready.n)
		pthread_cond_timedwait(&feed->changed, &feed->lock, &deadline);
	pthread_mutex_unlock(&feed->lock);
}

bool
rp_feed_ended(struct rp_feed *feed)
{
	bool ended;

	pthread_mutex_lock(&feed->lock);
	ended = feed->done && !feed->ready.n;
	pthread_mutex_unlock(&feed->lock);
	return ended;
}

void
rp_feed_destroy(struct rp_feed *feed, struct rp_rankset *lost)
{
	if (!pthread_equal(feed->thread, pthread_self()))
		pthread_join(feed->thread, NULL);
	rp_rankset_take(lost, &feed->lost);
	rp_buf_free(&feed->lines);
	rp_buf_free(&feed->ready);
	free(feed->command);
	free(feed);
}
