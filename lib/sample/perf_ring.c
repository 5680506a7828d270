/* Opens a perf event for one thread, and reads its ring buffer. See perf_event_open(2). */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "sample/perf_ring.h"

/* A user may lock only 516 kB for each processor, and all ranks of a host share that. */
enum { COPIED = 16000, LARGEST_RING = 256 << 10, SMALLEST_RING = 64 << 10 };

/* The kernel's numbers of the registers that unwinding needs, ascending, and their DWARF numbers.
 */
enum { PC = RP_REGISTER_COUNT };
static const uint8_t registers[][2] = {
#ifdef __aarch64__
    {19, 19}, {29, 29}, {30, 30}, {31, 31}, {32, PC}
#else
    {0, 0},  {1, 3},  {2, 2},   {3, 1},   {4, 4},   {5, 5},   {6, 6},   {7, 7},  {8, PC},
    {16, 8}, {17, 9}, {18, 10}, {19, 11}, {20, 12}, {21, 13}, {22, 14}, {23, 15}
#endif
};

struct rp_perf_ring {
	pid_t tid;
	struct perf_event_mmap_page *header;
	const char *data;
	size_t size, page;
	uint64_t next;
};

static int
open_event(pid_t tid, int64_t period)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
	                               .size = sizeof(attr),
	                               .config = PERF_COUNT_SW_TASK_CLOCK,
	                               .sample_period = (uint64_t)period,
	                               .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
	                                              PERF_SAMPLE_STACK_USER,
	                               .sample_stack_user = COPIED,
	                               .exclude_kernel = true,
	                               .exclude_hv = true,
	                               .context_switch = true,
	                               .sample_id_all = true,
	                               .use_clockid = true,
	                               .clockid = CLOCK_MONOTONIC};

	for (size_t i = 0; i < RP_COUNT(registers); i++)
		attr.sample_regs_user |= UINT64_C(1) << registers[i][0];
	return (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* The event lasts as long as its mapping, so its descriptor is not kept. */
struct rp_perf_ring *
rp_perf_ring_open(pid_t tid, int64_t period)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), size = 2 * (size_t)LARGEST_RING;
	int fd = open_event(tid, period);
	struct rp_perf_ring *ring;
	char *start = MAP_FAILED;

	if (fd < 0)
		return NULL;
	while (start == MAP_FAILED && (size /= 2) >= SMALLEST_RING)
		start = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (start == MAP_FAILED) {
		errno = ENOMEM;
		return NULL;
	}
	ring = rp_alloc(1, sizeof(*ring));
	*ring = (struct rp_perf_ring){tid, (void *)start, start + page, size, page, 0};
	return ring;
}

void
rp_perf_ring_close(struct rp_perf_ring *ring)
{
	if (ring)
		munmap(ring->header, ring->page + ring->size);
	free(ring);
}

bool
rp_perf_ring_is_large(const struct rp_perf_ring *ring)
{
	return ring->size == LARGEST_RING;
}

static uint64_t
take_word(struct rp_str *body)
{
	uint64_t word = body->n >= sizeof(word) ? rp_load64(body->p) : 0;

	*body = rp_str_from(*body, RP_MIN(body->n, sizeof(word)));
	return word;
}

/* The time, the registers, and the room for the stack followed by how much of that is filled. */
static bool
parse_sample(struct rp_perf_event *event, struct rp_str body, pid_t tid)
{
	struct rp_thread_state *thread = &event->thread;
	struct rp_str rest;
	size_t room;

	event->kind = RP_PERF_SAMPLE;
	event->time = (int64_t)take_word(&body);
	if (take_word(&body) != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*thread = (struct rp_thread_state){.memory = rp_live_target(tid)};
	for (size_t i = 0; i < RP_COUNT(registers); i++)
		if (registers[i][1] == PC)
			thread->registers.pc = take_word(&body);
		else
			rp_register_set(&thread->registers, registers[i][1], take_word(&body));
#ifdef __x86_64__
	rp_register_set(&thread->registers, RP_REGISTER_COUNT - 1, thread->registers.pc);
#endif
	room = take_word(&body);
	rest = rp_str_from(body, RP_MIN(room, body.n));
	thread->copy = rp_str_head(body, take_word(&rest));
	thread->copy_start = thread->registers.value[RP_SP];
	return true;
}

static bool
parse(struct rp_perf_event *event, struct perf_event_header header, struct rp_str body, pid_t tid)
{
	if (header.type == PERF_RECORD_SAMPLE)
		return parse_sample(event, body, tid);
	if (body.n < sizeof(uint64_t))
		return false;
	event->time = (int64_t)rp_load64(body.p + body.n - sizeof(uint64_t));
	event->kind = header.type == PERF_RECORD_LOST                     ? RP_PERF_LOST
	              : !(header.misc & PERF_RECORD_MISC_SWITCH_OUT)      ? RP_PERF_RUNS
	              : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? RP_PERF_PREEMPTED
	                                                                  : RP_PERF_BLOCKS;
	return header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_LOST;
}

bool
rp_perf_ring_next(struct rp_perf_ring *ring, struct rp_perf_event *event, struct rp_buf *spare)
{
	struct perf_event_header header;
	struct rp_str record;

	do {
		size_t at = ring->next % ring->size;

		__atomic_store_n(&ring->header->data_tail, ring->next, __ATOMIC_RELEASE);
		if (ring->next == __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE))
			return false;
		memcpy(&header, ring->data + at, sizeof(header));
		record = (struct rp_str){ring->data + at, RP_MIN(header.size, ring->size - at)};
		if (record.n < header.size) {
			spare->n = 0;
			rp_buf_add(spare, record);
			rp_buf_add(spare, (struct rp_str){ring->data, header.size - record.n});
			record = rp_buf_str(spare);
		}
		ring->next += header.size;
	} while (!parse(event, header, rp_str_from(record, sizeof(header)), ring->tid));
	return true;
}
