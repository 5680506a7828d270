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
#include "gather/reader_thread.h"

enum { TICK_MS = 50, STDERR_KEPT = 32 << 10 };

/* For the last lines of a killed command, and for what a finished one has left running. */
#define GRACE RP_SECOND

struct watch {
	struct rp_reader_threads *legs;
	struct rp_gather_task *task;
	int stderr_ends[2];
	struct rp_buf complaints;   /* the commands' stderr */
	int64_t spent, given_up_at; /* time in which nobody else kept the stage waiting */
	bool given_up, late;
};

static void
close_some(int fd)
{
	if (fd >= 0)
		close(fd);
}

static void
prepare(struct watch *watch, struct rp_reader_thread *leg, const char *name, bool is_last)
{
	const struct rp_gather_options *options = watch->task->options;
	const struct rp_supervised_input *stage = &watch->legs->stage;

	leg->legs = watch->legs;
	leg->name = rp_strdup(rp_str(name));
	leg->cancel = eventfd(0, EFD_CLOEXEC);
	leg->output = -1;
	leg->pump.input = stage->input;
	leg->pump.rank = stage->rank;
	leg->pump.order = is_last ? options->order : RP_BY_INPUT;
	leg->pump.strict = is_last && options->reduce; /* or one line would cost a subtree */
	leg->pump.intake = (struct rp_intake){
	    .threads = 1, .skip_bad = options->skip_bad, .accept_partial = options->accept_partial};
}

/* Closes IN. */
static bool
start_command(struct watch *watch, struct rp_reader_thread *leg, char *const *argv, int in)
{
	int ends[2] = {-1, -1}, *errors = watch->stderr_ends;

	leg->runs = in >= 0 && (errors[0] >= 0 || pipe2(errors, O_CLOEXEC) == 0) &&
	            pipe2(ends, O_CLOEXEC) == 0 &&
	            rp_subprocess_start(
	                &leg->ward, (struct rp_subprocess_options){argv, watch->legs->stage.path,
	                                                           in, ends[1], errors[1], false});
	if (!leg->runs)
		rp_error("%s: %s", leg->name, strerror(errno));
	fcntl(errors[0], F_SETFL, O_NONBLOCK);
	close_some(in);
	close_some(ends[1]);
	leg->output = ends[0];
	leg->pump.doubts_tail = true;
	rp_widen_pipe(leg->output);
	return leg->runs;
}

static bool
start_filter(struct watch *watch)
{
	struct rp_reader_threads *legs = watch->legs;
	char *argv[] = {"/bin/sh", "-c", "--", (char *)legs->stage.filter, NULL};
	int ends[2] = {-1, -1};

	if (pipe2(ends, O_CLOEXEC) == 0) {
		fcntl(ends[1], F_SETFL, O_NONBLOCK);
		rp_widen_pipe(ends[1]);
	}
	legs->to_filter = ends[1];
	return start_command(watch, &legs->filter, argv, ends[0]);
}

static bool
start_thread(struct rp_reader_thread *leg, void *(*body)(void *))
{
	int error = leg->cancel < 0 || leg->legs->bell < 0 ? EMFILE : 0;

	leg->busy = true;
	leg->started = !error && !(error = pthread_create(&leg->thread, NULL, body, leg));
	if (!leg->started)
		leg->busy = rp_error("%s: %s", leg->name, strerror(error));
	return leg->started;
}

static bool
start(struct watch *watch)
{
	struct rp_reader_threads *legs = watch->legs;
	const struct rp_supervised_input *stage = &legs->stage;

	legs->to_filter = -1;
	legs->bell = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&legs->sink_lock, NULL);
	prepare(watch, &legs->source,
	        stage->path   ? stage->path
	        : stage->argv ? stage->argv[0]
	                      : "",
	        !stage->filter);
	prepare(watch, &legs->filter, stage->filter ? stage->filter_name : "", true);
	legs->source.pump.takes_census = stage->is_of_run;
	legs->source.pump.bytes_read = &watch->task->bytes_read;
	if (stage->argv && !start_command(watch, &legs->source, stage->argv,
	                                  open("/dev/null", O_RDONLY | O_CLOEXEC)))
		return false;
	if (stage->filter &&
	    !(start_filter(watch) && start_thread(&legs->filter, rp_reader_thread_read_filter)))
		return false;
	return start_thread(&legs->source, rp_reader_thread_read_source);
}

/* Of a flood, the start and the end are kept: the cause is mostly in one of them. */
static bool
hear_complaints(struct watch *watch)
{
	struct rp_buf *text = &watch->complaints;
	size_t kept = rp_verbosity >= RP_DETAILED ? RP_MAX_LINE / 2 : STDERR_KEPT;
	ssize_t n = read(watch->stderr_ends[0], rp_buf_room(text, STDERR_KEPT), STDERR_KEPT);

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
cancel(struct rp_reader_thread *leg)
{
	if (leg->busy) {
		leg->pump.cancelled = true;
		eventfd_write(leg->cancel, 1);
	}
}

/* A command's pipe is left to run dry, so that all that it has written arrives. */
static void
halt(struct rp_reader_thread *leg)
{
	if (leg->runs)
		leg->killed = true;
	if (leg->ward.guardian)
		rp_subprocess_kill(&leg->ward);
	else
		cancel(leg);
}

static void
give_up(struct watch *watch, bool on_filter_too)
{
	if (!watch->given_up)
		watch->given_up_at = watch->spent;
	watch->given_up = true;
	halt(&watch->legs->source);
	if (on_filter_too)
		halt(&watch->legs->filter);
}

static void
tend_command(struct watch *watch, struct rp_reader_thread *leg, bool has_exited)
{
	struct pollfd output = {leg->output, 0, 0};

	if (has_exited) {
		leg->status = rp_subprocess_await(&leg->ward);
		leg->runs = false;
		leg->exited_at = watch->spent;
	}
	if (!leg->busy && (!leg->runs || leg->pump.intake.failed)) {
		halt(leg);
	} else if (!leg->runs && watch->spent > leg->exited_at + GRACE && !poll(&output, 1, 0)) {
		leg->had_stragglers = true;
		leg->killed = true;
		halt(leg);
	}
}

static bool
is_kept_waiting(struct rp_reader_threads *legs)
{
	if (legs->stage.join && legs->source.busy && !legs->feeding)
		return true;
	if (pthread_mutex_trylock(&legs->sink_lock) != 0)
		return true;
	pthread_mutex_unlock(&legs->sink_lock);
	return false;
}

/* Waits for one event, or a tick. Time in which we did not run, as when suspended, is left out. */
static void
attend(struct watch *watch)
{
	struct rp_reader_thread *source = &watch->legs->source, *filter = &watch->legs->filter;
	struct pollfd fds[] = {{source->runs ? source->ward.line : -1, POLLIN, 0},
	                       {filter->runs ? filter->ward.line : -1, POLLIN, 0},
	                       {watch->legs->bell, POLLIN, 0},
	                       {watch->stderr_ends[0], POLLIN, 0}};
	int64_t before = rp_now();
	eventfd_t rings;

	poll(fds, RP_COUNT(fds), TICK_MS);
	if (fds[2].revents)
		eventfd_read(fds[2].fd, &rings);
	if (fds[3].revents)
		hear_complaints(watch);
	if (!is_kept_waiting(watch->legs))
		watch->spent += RP_MIN(rp_now() - before, 2 * TICK_MS * RP_MILLISECOND);
	if (source->ward.guardian)
		tend_command(watch, source, fds[0].revents);
	if (filter->ward.guardian)
		tend_command(watch, filter, fds[1].revents);
}

/* A thread in a file system that hangs cannot be woken, only left behind. */
static bool
abandon(struct rp_reader_threads *legs)
{
	if ((legs->stage.join && legs->source.busy) || pthread_mutex_trylock(&legs->sink_lock) != 0)
		return false;
	legs->abandoned = true;
	pthread_mutex_unlock(&legs->sink_lock);
	return true;
}

static bool
has_found_nothing(const struct rp_reader_thread *filter)
{
	for (int kind = 0; kind < RP_KINDS; kind++)
		if (kind != RP_PROC && filter->pump.intake.seen[kind])
			return false;
	return filter->status == W_EXITCODE(RP_EXIT_FINDING, 0) && filter->pump.is_framed &&
	       !filter->pump.intake.incomplete;
}

static void
watch_over(struct watch *watch)
{
	struct rp_reader_thread *source = &watch->legs->source, *filter = &watch->legs->filter;
	int64_t timeout = watch->task->options->timeout;

	while (source->busy || source->runs || filter->busy || filter->runs) {
		if (!watch->given_up && timeout && watch->spent > timeout)
			watch->late = true;
		if (watch->late || watch->task->stopped)
			give_up(watch, true);
		else if (!filter->busy && !filter->runs && filter->status &&
		         !has_found_nothing(filter))
			give_up(watch, false);
		if (watch->given_up && watch->spent > watch->given_up_at + GRACE) {
			cancel(source);
			cancel(filter);
		}
		if (watch->given_up && watch->spent > watch->given_up_at + 2 * GRACE &&
		    abandon(watch->legs))
			return;
		attend(watch);
	}
}

static bool
judge_status(const struct rp_reader_thread *leg, enum rp_verbosity level)
{
	int status = leg->status;

	if (status == W_EXITCODE(RP_CANNOT_RUN, 0))
		return rp_error("%s: not found or cannot be run (status %d)", leg->name,
		                RP_CANNOT_RUN);
	rp_info(level, "%s: %s %d", leg->name,
	        WIFEXITED(status) ? "exited with status" : "was killed by signal",
	        WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return false;
}

/* Returns whether the leg was whole. That a dead command's output is cut short goes unsaid. */
static bool
judge(struct watch *watch, struct rp_reader_thread *leg, struct rp_subtree_status *account,
      struct rp_buf *said)
{
	const struct rp_intake *intake = &leg->pump.intake;
	enum rp_verbosity level = intake->accept_partial ? RP_NORMAL : RP_QUIET;
	bool is_filter = leg == &watch->legs->filter;

	if (leg->busy || leg->pump.cancelled)
		return leg->legs->stage.join && !is_filter;
	rp_subtree_status_take(account, &leg->pump.account);
	account->counts.refused |= intake->failed || leg->status == W_EXITCODE(RP_CANNOT_RUN, 0);
	if (intake->failed || (!leg->killed && !leg->status))
		rp_buf_add(said, rp_buf_str(&leg->said));
	if (intake->failed || (leg->killed && !leg->had_stragglers))
		return false;
	if (leg->status && !(is_filter && has_found_nothing(leg)))
		return judge_status(leg, level);
	if (leg->had_stragglers)
		rp_info(level, "%s: a process that it left behind held its output, and was ended",
		        leg->name);
	return !intake->incomplete && (!leg->had_stragglers || leg->pump.is_framed);
}

static void
free_leg(struct rp_reader_thread *leg)
{
	if (leg->started)
		pthread_join(leg->thread, NULL);
	close_some(leg->output);
	close_some(leg->cancel);
	rp_input_reader_free(&leg->pump);
	rp_buf_free(&leg->said);
	free(leg->name);
}

static bool
conclude(struct watch *watch, struct rp_subtree_status *account, struct rp_buf *said)
{
	struct rp_reader_threads *legs = watch->legs;
	const struct rp_reader_thread *awaited =
	    legs->stage.filter && !legs->source.killed ? &legs->filter : &legs->source;
	bool whole;

	rp_subprocess_close(&legs->source.ward);
	rp_subprocess_close(&legs->filter.ward);
	for (int reads = 0; reads < 64 && hear_complaints(watch); reads++)
		continue;
	rp_buf_add(said, rp_buf_str(&watch->complaints));
	rp_buf_addc(said, '\n');
	whole = judge(watch, &legs->source, account, said);
	whole &= judge(watch, &legs->filter, account, said);
	if (watch->late)
		rp_info(watch->task->options->accept_partial ? RP_NORMAL : RP_QUIET,
		        "%s: took longer than --timeout", awaited->name);
	return whole && !watch->given_up;
}

bool
rp_supervised_input_run(const struct rp_supervised_input *stage, struct rp_gather_task *task,
                        struct rp_subtree_status *account, struct rp_buf *said)
{
	struct rp_reader_threads *legs = rp_alloc(1, sizeof(*legs));
	struct watch watch = {.legs = legs, .task = task, .stderr_ends = {-1, -1}};
	struct rp_buf *outer = rp_diag_divert(said);
	bool whole;

	legs->stage = *stage;
	if (!start(&watch)) {
		account->counts.refused = true;
		close_some(legs->to_filter);
		give_up(&watch, true);
	}
	watch_over(&watch);
	whole = conclude(&watch, account, said);
	rp_diag_divert(outer);
	close_some(watch.stderr_ends[0]);
	close_some(watch.stderr_ends[1]);
	rp_buf_free(&watch.complaints);
	if (!legs->abandoned) {
		free_leg(&legs->source);
		free_leg(&legs->filter);
		close_some(legs->bell);
		free(legs);
	}
	return whole;
}
