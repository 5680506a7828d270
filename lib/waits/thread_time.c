/*
 * Time goes to the innermost span. In a sampled thread, each stretch between two edges of spans is
 * shared among its samples. A stretch without any gets the path of the last sample that fell
 * between the same two spans.
 */
#include "waits/thread_time.h"

enum { SEARCHED = 24, MAX_RECENT = 256 };

void
rp_time_divider_free(struct rp_time_divider *divider)
{
	rp_history_free(&divider->history);
	rp_table_destroy(divider->last_sampled);
	free(divider->before.v);
}

void
rp_thread_time_free(struct rp_thread_time *thread)
{
	free(thread->recent.v);
	free(thread->open.v);
	free(thread->samples.v);
}

void
rp_thread_time_add_step(struct rp_thread_time *thread, struct rp_history_step step)
{
	if (step.length <= 0)
		return;
	for (size_t i = thread->recent.n; i-- > 0 && thread->recent.n - i <= SEARCHED;) {
		struct rp_history_step *known = &thread->recent.v[i];

		if (known->path == step.path && known->kind == step.kind &&
		    known->context == step.context) {
			known->length += step.length;
			return;
		}
	}
	*RP_PUSH(thread->recent) = step;
}

void
rp_thread_time_chain(struct rp_time_divider *divider, struct rp_thread_time *thread)
{
	for (size_t i = 0; i < thread->recent.n; i++) {
		struct rp_history_step step = thread->recent.v[i];

		step.before = thread->chained.step;
		step.thread = thread->chained.thread;
		thread->chained.step = rp_history_add(&divider->history, step);
		thread->chained.time += step.length;
	}
	thread->recent.n = 0;
}

static uint32_t
path_before(struct rp_time_divider *divider, uint32_t next)
{
	while (divider->before.n <= next)
		*RP_PUSH(divider->before) = RP_ROOT;
	if (divider->before.v[next] == RP_ROOT)
		divider->before.v[next] = rp_call_path_before(divider->paths, next);
	return divider->before.v[next];
}

/* STEP is the whole stretch, with the path that it has if no sample ever fell in its context. */
static void
share_among_samples(struct rp_time_divider *divider, struct rp_thread_time *thread,
                    struct rp_history_step step)
{
	const uint32_t key[] = {thread->chained.thread, step.context}, *known;
	int64_t left = step.length;
	double weight = 0;

	for (size_t i = 0; i < thread->samples.n; i++)
		weight += thread->samples.v[i].weight;
	if (!thread->samples.n) {
		step.kind = RP_STEP_GUESSED;
		known = rp_table_get(divider->last_sampled, RP_KEY(key));
		step.path = known ? *known : step.path;
		rp_thread_time_add_step(thread, step);
		return;
	}
	for (size_t i = 0; i < thread->samples.n; i++) {
		const struct rp_sampled_path *sample = &thread->samples.v[i];
		double others = i + 1 < thread->samples.n ? 1 - sample->weight / weight : 0;

		step.path = sample->path;
		step.length = left - (int64_t)((double)left * RP_MIN(RP_MAX(others, 0), 0.999999));
		rp_thread_time_add_step(thread, step);
		left -= step.length;
		weight -= sample->weight;
	}
	*(uint32_t *)rp_table_put(divider->last_sampled, RP_KEY(key), NULL) = step.path;
	thread->samples.n = 0;
}

static inline void
divide(struct rp_time_divider *divider, struct rp_thread_time *thread, int64_t until, uint32_t path,
       uint32_t context)
{
	struct rp_history_step step = {.path = path};

	until = RP_MIN(until, thread->end);
	if (until <= thread->divided)
		return;
	step.length = until - thread->divided;
	thread->divided = until;
	if (thread->is_sampled) {
		step.context = context;
		share_among_samples(divider, thread, step);
	} else {
		rp_thread_time_add_step(thread, step);
	}
	if (thread->recent.n >= MAX_RECENT)
		rp_thread_time_chain(divider, thread);
}

/* A context is twice the path of a span that ends, or one more than twice that of the next. */
static void
close_spans(struct rp_time_divider *divider, struct rp_thread_time *thread, int64_t time)
{
	while (thread->open.n && thread->open.v[thread->open.n - 1].end <= time) {
		struct rp_open_span span = thread->open.v[--thread->open.n];

		divide(divider, thread, span.end, span.path, 2 * span.path);
	}
}

void
rp_thread_time_advance(struct rp_time_divider *divider, struct rp_thread_time *thread, int64_t time,
                       uint32_t next)
{
	close_spans(divider, thread, time);
	if (time > thread->divided)
		divide(divider, thread, time,
		       thread->open.n ? thread->open.v[thread->open.n - 1].path
		                      : path_before(divider, next),
		       2 * next + 1);
}

static void
add_sample(struct rp_time_divider *divider, struct rp_thread_time *thread,
           const struct rp_event *sample)
{
	double weight = (double)RP_MAX(sample->length, 1);

	close_spans(divider, thread, sample->time);
	if (sample->time < thread->divided || sample->time > thread->end)
		return;
	if (thread->samples.n >= MAX_RECENT)
		divide(divider, thread, sample->time, sample->path, 0);
	for (size_t i = 0; i < RP_MIN(thread->samples.n, MAX_RECENT); i++) {
		if (thread->samples.v[i].path == sample->path) {
			thread->samples.v[i].weight += weight;
			return;
		}
	}
	*RP_PUSH(thread->samples) = (struct rp_sampled_path){weight, sample->path};
}

void
rp_thread_time_add_event(struct rp_time_divider *divider, struct rp_thread_time *thread,
                         const struct rp_event *event)
{
	if (event->kind == RP_EVENT_SAMPLE) {
		add_sample(divider, thread, event);
	} else if (event->length) {
		rp_thread_time_advance(divider, thread, event->time, event->path);
		*RP_PUSH(thread->open) =
		    (struct rp_open_span){event->time + event->length, event->path};
	}
}
