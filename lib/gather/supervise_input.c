/* Starts the commands and threads of one input, and stops them on failure or timeout. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "gather/supervise_input.h"

enum { TICK_MS = 50, STDERR_KEPT = 32 << 10 };

/*
 * How long to wait for a killed command's last lines, or for processes that a command left running.
 */
#define GRACE RP_SECOND

struct supervisor {
	struct rp_reader_threads *threads;
	struct rp_gather_task *task;
	int stderr_ends[2];
	struct rp_buf stderr_text;  /* the commands' stderr */
	int64_t spent, given_up_at; /* not counting time spent waiting for others */
	bool given_up, late;
};

static void
close_some(int fd)
{
	if (fd >= 0)
		close(fd);
}

static void
prepare(struct supervisor *supervisor, struct rp_reader_thread *thread, const char *name,
        bool is_last)
{
	const struct rp_gather_options *options = supervisor->task->options;
	const struct rp_input_spec *spec = &supervisor->threads->spec;

	thread->threads = supervisor->threads;
	thread->name = rp_strdup(rp_str(name));
	thread->cancel = eventfd(0, EFD_CLOEXEC);
	thread->output = -1;
	thread->reader.input = spec->input;
	thread->reader.rank = spec->rank;
	thread->reader.order = is_last ? options->order : RP_BY_INPUT;
	thread->reader.strict = is_last && options->reduce; /* or one line would cost a subtree */
	thread->reader.intake = (struct rp_intake){
	    .threads = 1, .skip_bad = options->skip_bad, .accept_partial = options->accept_partial};
}

/* Closes IN. */
static bool
start_command(struct supervisor *supervisor, struct rp_reader_thread *thread, char *const *argv,
              int in)
{
	int ends[2] = {-1, -1}, *errors = supervisor->stderr_ends;

	thread->runs =
	    in >= 0 && (errors[0] >= 0 || pipe2(errors, O_CLOEXEC) == 0) &&
	    pipe2(ends, O_CLOEXEC) == 0 &&
	    rp_subprocess_start(&thread->process,
	                        (struct rp_subprocess_options){argv, supervisor->threads->spec.path,
	                                                       in, ends[1], errors[1], false});
	if (!thread->runs)
		rp_error("%s: %s", thread->name, strerror(errno));
	fcntl(errors[0], F_SETFL, O_NONBLOCK);
	close_some(in);
	close_some(ends[1]);
	thread->output = ends[0];
	thread->reader.holds_back_tail = true;
	rp_widen_pipe(thread->output);
	return thread->runs;
}

static bool
start_filter(struct supervisor *supervisor)
{
	struct rp_reader_threads *threads = supervisor->threads;
	char *argv[] = {"/bin/sh", "-c", "--", (char *)threads->spec.filter, NULL};
	int ends[2] = {-1, -1};

	if (pipe2(ends, O_CLOEXEC) == 0) {
		fcntl(ends[1], F_SETFL, O_NONBLOCK);
		rp_widen_pipe(ends[1]);
	}
	threads->to_filter = ends[1];
	return start_command(supervisor, &threads->filter, argv, ends[0]);
}

static bool
start_thread(struct rp_reader_thread *thread, void *(*body)(void *))
{
	int error = thread->cancel < 0 || thread->threads->wake_fd < 0 ? EMFILE : 0;

	thread->busy = true;
	thread->started = !error && !(error = pthread_create(&thread->handle, NULL, body, thread));
	if (!thread->started)
		thread->busy = rp_error("%s: %s", thread->name, strerror(error));
	return thread->started;
}

static bool
start(struct supervisor *supervisor)
{
	struct rp_reader_threads *threads = supervisor->threads;
	const struct rp_input_spec *spec = &threads->spec;

	threads->to_filter = -1;
	threads->wake_fd = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&threads->sink_lock, NULL);
	prepare(supervisor, &threads->source,
	        spec->path   ? spec->path
	        : spec->argv ? spec->argv[0]
	                     : "",
	        !spec->filter);
	prepare(supervisor, &threads->filter, spec->filter ? spec->filter_name : "", true);
	threads->source.reader.notes_procs = spec->is_of_run;
	threads->source.reader.bytes_read = &supervisor->task->bytes_read;
	if (spec->argv && !start_command(supervisor, &threads->source, spec->argv,
	                                 open("/dev/null", O_RDONLY | O_CLOEXEC)))
		return false;
	if (spec->filter && !(start_filter(supervisor) &&
	                      start_thread(&threads->filter, rp_reader_thread_read_filter)))
		return false;
	return start_thread(&threads->source, rp_reader_thread_read_source);
}

/* If there is too much, keeps the start and the end, where the cause usually is. */
static bool
read_stderr(struct supervisor *supervisor)
{
	struct rp_buf *text = &supervisor->stderr_text;
	size_t kept = rp_verbosity >= RP_DETAILED ? RP_MAX_LINE / 2 : STDERR_KEPT;
	ssize_t n = read(supervisor->stderr_ends[0], rp_buf_room(text, STDERR_KEPT), STDERR_KEPT);

	text->n += n > 0 ? (size_t)n : 0;
	if (text->n > 3 * kept) {
		struct rp_str gap = RP_STR("\n[...]\n");

		memcpy(text->p + kept, gap.p, gap.n);
		memmove(text->p + kept + gap.n, text->p + text->n - kept, kept);
		text->n = 2 * kept + gap.n;
	}
	return n > 0;
}

static void
cancel(struct rp_reader_thread *thread)
{
	if (thread->busy) {
		thread->reader.cancelled = true;
		eventfd_write(thread->cancel, 1);
	}
}

/* A command's pipe is read to its end, so that all that it has written arrives. */
static void
halt(struct rp_reader_thread *thread)
{
	if (thread->runs)
		thread->killed = true;
	if (thread->process.reaper)
		rp_subprocess_kill(&thread->process);
	else
		cancel(thread);
}

static void
give_up(struct supervisor *supervisor, bool on_filter_too)
{
	if (!supervisor->given_up)
		supervisor->given_up_at = supervisor->spent;
	supervisor->given_up = true;
	halt(&supervisor->threads->source);
	if (on_filter_too)
		halt(&supervisor->threads->filter);
}

static void
check_command(struct supervisor *supervisor, struct rp_reader_thread *thread, bool has_exited)
{
	struct pollfd output = {thread->output, 0, 0};

	if (has_exited) {
		thread->status = rp_subprocess_await(&thread->process);
		thread->runs = false;
		thread->exited_at = supervisor->spent;
	}
	if (!thread->busy && (!thread->runs || thread->reader.intake.failed)) {
		halt(thread);
	} else if (!thread->runs && supervisor->spent > thread->exited_at + GRACE &&
	           !poll(&output, 1, 0)) {
		thread->left_processes = true;
		thread->killed = true;
		halt(thread);
	}
}

static bool
is_kept_waiting(struct rp_reader_threads *threads)
{
	if (threads->spec.merge && threads->source.busy && !threads->feeding)
		return true;
	if (pthread_mutex_trylock(&threads->sink_lock) != 0)
		return true;
	pthread_mutex_unlock(&threads->sink_lock);
	return false;
}

/* Waits for one event, or a tick. Time in which we did not run, as when suspended, is left out. */
static void
wait_for_event(struct supervisor *supervisor)
{
	struct rp_reader_thread *source = &supervisor->threads->source,
	                        *filter = &supervisor->threads->filter;
	struct pollfd fds[] = {{source->runs ? source->process.socket : -1, POLLIN, 0},
	                       {filter->runs ? filter->process.socket : -1, POLLIN, 0},
	                       {supervisor->threads->wake_fd, POLLIN, 0},
	                       {supervisor->stderr_ends[0], POLLIN, 0}};
	int64_t before = rp_now();
	eventfd_t wakeups;

	poll(fds, RP_COUNT(fds), TICK_MS);
	if (fds[2].revents)
		eventfd_read(fds[2].fd, &wakeups);
	if (fds[3].revents)
		read_stderr(supervisor);
	if (!is_kept_waiting(supervisor->threads))
		supervisor->spent += RP_MIN(rp_now() - before, 2 * TICK_MS * RP_MILLISECOND);
	if (source->process.reaper)
		check_command(supervisor, source, fds[0].revents);
	if (filter->process.reaper)
		check_command(supervisor, filter, fds[1].revents);
}

/* A thread that hangs in a file system cannot be woken, only abandoned. */
static bool
abandon(struct rp_reader_threads *threads)
{
	if ((threads->spec.merge && threads->source.busy) ||
	    pthread_mutex_trylock(&threads->sink_lock) != 0)
		return false;
	threads->abandoned = true;
	pthread_mutex_unlock(&threads->sink_lock);
	return true;
}

static bool
has_found_nothing(const struct rp_reader_thread *filter)
{
	for (int kind = 0; kind < RP_KINDS; kind++)
		if (kind != RP_PROC && filter->reader.intake.seen[kind])
			return false;
	return filter->status == W_EXITCODE(RP_EXIT_FINDING, 0) && filter->reader.is_framed &&
	       !filter->reader.intake.incomplete;
}

static void
supervise(struct supervisor *supervisor)
{
	struct rp_reader_thread *source = &supervisor->threads->source,
	                        *filter = &supervisor->threads->filter;
	int64_t timeout = supervisor->task->options->timeout;

	while (source->busy || source->runs || filter->busy || filter->runs) {
		if (!supervisor->given_up && timeout && supervisor->spent > timeout)
			supervisor->late = true;
		if (supervisor->late || supervisor->task->stopped)
			give_up(supervisor, true);
		else if (!filter->busy && !filter->runs && filter->status &&
		         !has_found_nothing(filter))
			give_up(supervisor, false);
		if (supervisor->given_up && supervisor->spent > supervisor->given_up_at + GRACE) {
			cancel(source);
			cancel(filter);
		}
		if (supervisor->given_up &&
		    supervisor->spent > supervisor->given_up_at + 2 * GRACE &&
		    abandon(supervisor->threads))
			return;
		wait_for_event(supervisor);
	}
}

static bool
report_status(const struct rp_reader_thread *thread, enum rp_verbosity level)
{
	int status = thread->status;

	if (status == W_EXITCODE(RP_CANNOT_RUN, 0))
		return rp_error("%s: not found or cannot be run (status %d)", thread->name,
		                RP_CANNOT_RUN);
	rp_info(level, "%s: %s %d", thread->name,
	        WIFEXITED(status) ? "exited with status" : "was killed by signal",
	        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return false;
}

/* Returns whether the thread read everything. A killed command's cut output is not reported. */
static bool
check_thread(struct supervisor *supervisor, struct rp_reader_thread *thread,
             struct rp_subtree_status *subtree, struct rp_buf *messages)
{
	const struct rp_intake *intake = &thread->reader.intake;
	enum rp_verbosity level = intake->accept_partial ? RP_NORMAL : RP_QUIET;
	bool is_filter = thread == &supervisor->threads->filter;

	if (thread->busy || thread->reader.cancelled)
		return thread->threads->spec.merge && !is_filter;
	rp_subtree_status_take(subtree, &thread->reader.subtree);
	subtree->counts.refused |= intake->failed || thread->status == W_EXITCODE(RP_CANNOT_RUN, 0);
	if (intake->failed || (!thread->killed && !thread->status))
		rp_buf_add(messages, rp_buf_str(&thread->messages));
	if (intake->failed || (thread->killed && !thread->left_processes))
		return false;
	if (thread->status && !(is_filter && has_found_nothing(thread)))
		return report_status(thread, level);
	if (thread->left_processes)
		rp_info(level, "%s: ended a leftover process that kept the command's output open",
		        thread->name);
	return !intake->incomplete && (!thread->left_processes || thread->reader.is_framed);
}

static void
free_thread(struct rp_reader_thread *thread)
{
	if (thread->started)
		pthread_join(thread->handle, NULL);
	close_some(thread->output);
	close_some(thread->cancel);
	rp_input_reader_free(&thread->reader);
	rp_buf_free(&thread->messages);
	free(thread->name);
}

static bool
conclude(struct supervisor *supervisor, struct rp_subtree_status *subtree, struct rp_buf *messages)
{
	struct rp_reader_threads *threads = supervisor->threads;
	const struct rp_reader_thread *awaited =
	    threads->spec.filter && !threads->source.killed ? &threads->filter : &threads->source;
	bool whole;

	rp_subprocess_close(&threads->source.process);
	rp_subprocess_close(&threads->filter.process);
	for (int reads = 0; reads < 64 && read_stderr(supervisor); reads++)
		continue;
	rp_buf_add(messages, rp_buf_str(&supervisor->stderr_text));
	rp_buf_addc(messages, '\n');
	whole = check_thread(supervisor, &threads->source, subtree, messages);
	whole &= check_thread(supervisor, &threads->filter, subtree, messages);
	if (supervisor->late)
		rp_info(supervisor->task->options->accept_partial ? RP_NORMAL : RP_QUIET,
		        "%s: took longer than --timeout", awaited->name);
	return whole && !supervisor->given_up;
}

bool
rp_supervise_input(const struct rp_input_spec *spec, struct rp_gather_task *task,
                   struct rp_subtree_status *subtree, struct rp_buf *messages)
{
	struct rp_reader_threads *threads = rp_alloc(1, sizeof(*threads));
	struct supervisor supervisor = {.threads = threads, .task = task, .stderr_ends = {-1, -1}};
	struct rp_buf *outer = rp_diag_divert(messages);
	bool whole;

	threads->spec = *spec;
	if (!start(&supervisor)) {
		subtree->counts.refused = true;
		close_some(threads->to_filter);
		give_up(&supervisor, true);
	}
	supervise(&supervisor);
	whole = conclude(&supervisor, subtree, messages);
	rp_diag_divert(outer);
	close_some(supervisor.stderr_ends[0]);
	close_some(supervisor.stderr_ends[1]);
	rp_buf_free(&supervisor.stderr_text);
	if (!threads->abandoned) {
		free_thread(&threads->source);
		free_thread(&threads->filter);
		close_some(threads->wake_fd);
		free(threads);
	}
	return whole;
}
