/* Keeps the history of a replay: a ring in memory, whose oldest pages go to a temporary file. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "waits/history.h"

enum {
	LEAST_STEPS = 1 << 19,
	STEPS_PER_THREAD = 16,
	PAGE_BYTES = RP_HISTORY_PAGE * sizeof(struct rp_history_step)
};

void
rp_history_start(struct rp_history *history, size_t threads)
{
	*history = (struct rp_history){.capacity = LEAST_STEPS};
	while (history->capacity < threads * STEPS_PER_THREAD)
		history->capacity *= 2;
	history->recent = rp_alloc(history->capacity, sizeof(*history->recent));
	rp_history_add(history)->kind = RP_STEP_ARRIVES;
}

void
rp_history_free(struct rp_history *history)
{
	for (size_t i = 0; i < RP_HISTORY_CACHED_PAGES; i++)
		rp_buf_free(&history->cache[i].steps);
	rp_run_file_destroy(history->file);
	free(history->recent);
}

bool
rp_history_check(struct rp_history *history)
{
	if (history->count >= UINT32_MAX)
		return rp_error("the trace has too many events; choose a part of the run with "
		                "trace-select --from and --to");
	return !history->file || rp_run_file_check(history->file, "cannot keep the replayed trace");
}

void
rp_history_write_page(struct rp_history *history)
{
	const void *oldest = &history->recent[history->count & (history->capacity - 1)];

	if (!history->file) {
		history->file = rp_run_file_create();
		rp_run_file_start_run(history->file);
	}
	rp_run_file_append(history->file, (struct rp_str){oldest, PAGE_BYTES});
}

/* If the file fails, the step ends its chain. */
const struct rp_history_step *
rp_history_read(struct rp_history *history, uint32_t index)
{
	uint32_t number = index / RP_HISTORY_PAGE;
	struct rp_history_page *page = &history->cache[number % RP_HISTORY_CACHED_PAGES];
	static const struct rp_history_step last;

	if (page->number != number + 1) {
		page->number = number + 1;
		page->steps.n = 0;
		history->pages_read++;
		rp_run_file_read(history->file, 0, (uint64_t)number * PAGE_BYTES, PAGE_BYTES,
		                 &page->steps);
	}
	return page->steps.n == PAGE_BYTES
	           ? (const struct rp_history_step *)(void *)page->steps.p + index % RP_HISTORY_PAGE
	           : &last;
}
