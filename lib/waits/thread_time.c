/*
 * Time goes to the innermost span. In a sampled thread, each stretch between two edges of spans is
 * shared among its samples. A stretch without any gets the path of the last sample that fell
 * between the same two spans.
 */
#include "waits/thread_time.h"
#include "waits/path_costs.h"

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
rp_thread_time_add_step(struct rp_thread_time *thread, enum rp_step_kind kind, uint32_t path,
                        uint32_t context, int64_t length)
{
	if (length <= 0)
		return;
	for (size_t i = thread->recent.n; i-- > 0 && thread->recent.n - i <= SEARCHED;) {
		struct rp_recent_step *known = &thread->recent.v[i];

		if (known->path == path && known->kind == kind && known->context == context) {
			known->length += length;
			return;
		}
	}
	*RP_PUSH(thread->recent) = (struct rp_recent_step){length, path, context, kind};
}

void
rp_thread_time_chain(struct rp_time_divider *divider, struct rp_thread_time *thread)
{
	for (size_t i = 0; i < thread->recent.n; i++) {
		const struct rp_recent_step *recent = &thread->recent.v[i];
		struct rp_history_step *step = rp_history_add(&divider->history);

		step->length = recent->length;
		step->before = thread->chained.step;
		step->thread = thread->chained.thread;
		step->kind = recent->kind;
		step->path = recent->path;
		step->context = recent->context;
		thread->chained.step = (uint32_t)divider->history.count - 1;
		thread->chained.time += recent->length;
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

/* PATH is what the stretch gets if no sample ever fell in its context. */
static void
share_among_samples(struct rp_time_divider *divider, struct rp_thread_time *thread, uint32_t path,
                    uint32_t context, int64_t left)
{
	uint64_t key = rp_pair_key(thread->chained.thread, context);
	double weight = 0;

	if (!thread->samples.n) {
		const uint32_t *known = rp_table_get(divider->last_sampled, RP_KEY(key));

		rp_thread_time_add_step(thread, RP_STEP_GUESSED, known ? *known : path, context,
		                        left);
		return;
	}
	for (size_t i = 0; i < thread->samples.n; i++)
		weight += thread->samples.v[i].weight;
	for (size_t i = 0; i < thread->samples.n; i++) {
		const struct rp_sampled_path *sample = &thread->samples.v[i];
		double others = i + 1 < thread->samples.n ? 1 - sample->weight / weight : 0;
		int64_t length =
		    left - (int64_t)((double)left * RP_MIN(RP_MAX(others, 0), 0.999999));

		rp_thread_time_add_step(thread, RP_STEP_WORK, path = sample->path, context, length);
		left -= length;
		weight -= sample->weight;
	}
	*(uint32_t *)rp_table_put(divider->last_sampled, RP_KEY(key), NULL) = path;
	thread->samples.n = 0;
}

static inline void
divide(struct rp_time_divider *divider, struct rp_thread_time *thread, int64_t until, uint32_t path,
       uint32_t context)
{
	until = RP_MIN(until, thread->end);
	if (until <= thread->divided)
		return;
	if (thread->is_sampled)
		share_among_samples(divider, thread, path, context, until - thread->divided);
	else
		rp_thread_time_add_step(thread, RP_STEP_WORK, path, 0, until - thread->divided);
	thread->divided = until;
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
