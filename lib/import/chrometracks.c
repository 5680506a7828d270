/* Decides which rank and thread each pid and tid of a Chrome trace is. */
#include <stdio.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/chrometracks.h"
#include "import/common.h"

/* A pid above this is not taken for a rank. */
enum { HIGHEST_RANK = 1 << 20 };

struct rp_chrome_process {
	struct rp_buf name;
	int32_t rank, gpu; /* or -1 */
	int32_t streams;
	bool is_used, has_tid_0, has_pid_as_tid;
};

void
rp_tracks_open(struct rp_tracks *tracks)
{
	*tracks = (struct rp_tracks){.processes = rp_table_create(sizeof(struct rp_chrome_process)),
	                             .threads = rp_table_create(sizeof(struct rp_track))};
}

void
rp_tracks_close(struct rp_tracks *tracks)
{
	for (size_t i = 0; i < rp_table_count(tracks->processes); i++)
		rp_buf_free(&((struct rp_chrome_process *)rp_table_at(tracks->processes, i))->name);
	for (size_t i = 0; i < rp_table_count(tracks->threads); i++) {
		struct rp_track *track = rp_table_at(tracks->threads, i);

		rp_buf_free(&track->name);
		rp_buf_free(&track->id);
	}
	rp_table_destroy(tracks->processes);
	rp_table_destroy(tracks->threads);
	rp_buf_free(&tracks->key);
}

struct rp_track *
rp_track_of(struct rp_tracks *tracks, const struct rp_chrome_event *event)
{
	struct rp_str pid = rp_chrome_text(event, RP_CHROME_PID);
	struct rp_track *track;
	bool fresh;

	tracks->key.n = 0;
	rp_buf_add(&tracks->key, pid);
	rp_buf_addc(&tracks->key, '\0');
	rp_buf_add(&tracks->key, rp_chrome_text(event, RP_CHROME_TID));
	track = rp_table_put(tracks->threads, rp_buf_str(&tracks->key), &fresh);
	if (!fresh)
		return track;
	track->process = rp_table_put(tracks->processes, pid, &fresh);
	if (fresh)
		track->process->rank = track->process->gpu = -1;
	track->tid = rp_str_from(rp_table_key(track), pid.n + 1);
	track->process->has_tid_0 |= rp_str_is(track->tid, "0");
	track->process->has_pid_as_tid |= rp_str_equal(track->tid, pid);
	track->latest = track->last_start = track->last_end = track->last_edge = INT64_MIN;
	snprintf(track->stage_id, sizeof(track->stage_id), "thread=%u", rp_table_index(track));
	return track;
}

struct rp_track *
rp_track_staged_as(const struct rp_tracks *tracks, struct rp_str stage_id)
{
	int32_t index = 0;

	rp_parse_index(rp_str_from(stage_id, strlen("thread=")), &index);
	return rp_table_at(tracks->threads, (size_t)index);
}

static void
set_text(struct rp_buf *buf, struct rp_str text)
{
	buf->n = 0;
	rp_buf_add(buf, text);
}

void
rp_tracks_describe(struct rp_tracks *tracks, const struct rp_chrome_event *event)
{
	struct rp_str what = rp_chrome_text(event, RP_CHROME_NAME),
	              name = rp_chrome_text(event, RP_CHROME_ARG_NAME);
	struct rp_str labels = rp_chrome_text(event, RP_CHROME_ARG_LABELS),
	              tuple = rp_chrome_text(event, RP_CHROME_ARG_ID);
	struct rp_track *track = rp_track_of(tracks, event);
	struct rp_id id;

	if (rp_str_is(what, "thread_name")) {
		set_text(&track->name, name);
		if (tuple.n && !rp_id_parse(&id, tuple))
			set_text(&track->id, tuple);
	} else if (rp_str_is(what, "process_name")) {
		set_text(&track->process->name, name);
		rp_str_skip(&name, "MPI ");
		if (rp_str_skip(&name, "rank ") || rp_str_skip(&name, "Rank "))
			rp_take_index(&name, &track->process->rank);
	} else if (rp_str_is(what, "process_labels") && rp_str_skip(&labels, "GPU ")) {
		rp_parse_index(labels, &track->process->gpu);
	}
}

static int
compare_processes(const void *a, const void *b)
{
	const struct rp_chrome_process *x = a, *y = b;

	return x->gpu != y->gpu ? RP_COMPARE(x->gpu, y->gpu)
	                        : strverscmp(rp_table_key(x).p, rp_table_key(y).p);
}

/*
 * Kokkos Tools and Caliper name no process, and write the rank as the pid. A real pid is also the
 * tid of its main thread, and a real tid is never 0.
 */
static bool
pids_are_ranks(struct rp_chrome_process *const *processes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct rp_chrome_process *process = processes[i];
		int32_t pid;

		if (process->is_used &&
		    (process->name.n || !rp_parse_index(rp_table_key(process), &pid) ||
		     pid > HIGHEST_RANK ||
		     ((size_t)pid > count && process->has_pid_as_tid && !process->has_tid_0)))
			return false;
	}
	return true;
}

/* Built without MPI, Kokkos Tools always writes pid 0, but names the file HOST-PID-RANK.json. */
static int32_t
rank_in_kokkos_name(struct rp_str path)
{
	int32_t numbers[2];

	rp_str_chop(&path, ".gz");
	if (!rp_str_chop(&path, ".json"))
		return 0;
	for (int i = 0; i < 2; i++) {
		const char *dash = rp_str_find_last(path, "-");

		if (!dash ||
		    !rp_parse_index(rp_str_between(dash + 1, path.p + path.n), &numbers[i]))
			return 0;
		path = rp_str_between(path.p, dash);
	}
	return numbers[0];
}

static int32_t
rank_from_pid(const struct rp_tracks *tracks, struct rp_import *import,
              const struct rp_chrome_process *process)
{
	int32_t rank = 0;

	rp_parse_index(rp_table_key(process), &rank);
	if (rank == 0 && tracks->is_from_kokkos)
		rank = rank_in_kokkos_name(rp_str(import->path));
	if (rp_rankset_has(rp_rankset_tidy(&import->from_pids), rank)) {
		rank = rp_claim_rank(import, -1);
		rp_rankset_add(&import->renumbered, rank, rank);
	}
	rp_rankset_add(&import->from_pids, rank, rank);
	return rank;
}

static void
rank_processes(struct rp_tracks *tracks, struct rp_import *import,
               const struct rp_chrome_event *file)
{
	struct rp_chrome_process **all =
	    (struct rp_chrome_process **)rp_table_sorted(tracks->processes, compare_processes);
	size_t count = rp_table_count(tracks->processes), numbered = 0;
	bool by_pid = pids_are_ranks(all, count);
	int32_t common = import->rank;

	rp_parse_index(rp_chrome_text(file, RP_CHROME_RANK), &common);
	if (common < 0 &&
	    (rp_chrome_has(file, RP_CHROME_SCHEMA) || rp_chrome_has(file, RP_CHROME_JOB)))
		common = rp_claim_rank(import, -1); /* PyTorch's pids are parts of one process. */
	for (size_t i = 0; i < count; i++) {
		if (all[i]->rank < 0)
			all[i]->rank = common;
		if (all[i]->rank < 0 && by_pid && all[i]->is_used)
			all[i]->rank = rank_from_pid(tracks, import, all[i]);
		if (all[i]->rank >= 0 && all[i]->is_used)
			rp_claim_rank(import, all[i]->rank);
	}
	for (size_t i = 0; i < count; i++)
		if (all[i]->rank < 0 && all[i]->is_used) {
			all[i]->rank = rp_claim_rank(import, -1);
			numbered++;
		}
	if (numbered > 1)
		rp_warn(
		    "%s: found no ranks for its %zu pids, so each became a rank; if they "
		    "are parts of one process, give --rank, or put %%r for the rank in the file name",
		    import->path, numbered);
	free(all);
}

static int
compare_tracks(const void *a, const void *b)
{
	const struct rp_track *x = a, *y = b;
	bool x_main = rp_str_equal(x->tid, rp_table_key(x->process)),
	     y_main = rp_str_equal(y->tid, rp_table_key(y->process));

	if (x->process->rank != y->process->rank)
		return RP_COMPARE(x->process->rank, y->process->rank);
	if (x->process != y->process)
		return compare_processes(x->process, y->process);
	return x_main != y_main ? y_main - x_main : strverscmp(x->tid.p, y->tid.p);
}

static void
number_track(struct rp_track *track, int32_t *threads)
{
	struct rp_chrome_process *process = track->process;
	enum rp_part part = process->gpu < 0 ? RP_THREAD : RP_GPUSTREAM;
	int32_t number = process->gpu < 0 ? (*threads)++ : process->streams++;
	struct rp_id id = {0};
	int64_t tid;

	rp_id_set(&id, RP_RANK, process->rank);
	if (process->gpu >= 0)
		rp_id_set(&id, RP_GPUDEVICE, process->gpu);
	if (rp_parse_int64(track->tid, &tid) && tid >= 0 && tid != number)
		rp_id_set_physical(&id, part, number, (uint64_t)tid);
	else
		rp_id_set(&id, part, number);
	rp_id_format(&track->id, &id);
}

/* trace-export puts the id first in a name, and then any label. */
static void
write_name(struct rp_import *import, struct rp_str id, struct rp_str name, bool is_ours)
{
	if (is_ours) {
		const char *at = rp_str_find(name, ": ");

		name = at ? rp_str_between(at + 2, name.p + name.n) : RP_STR("");
	}
	rp_write_label(import->out, id, name);
}

static void
name_process(struct rp_import *import, const struct rp_chrome_process *process, bool is_ours)
{
	char id[24];

	snprintf(id, sizeof(id), "rank=%d", process->rank);
	write_name(import, rp_str(id),
	           process->name.n || rp_is_integer(rp_table_key(process))
	               ? rp_buf_str(&process->name)
	               : rp_table_key(process),
	           is_ours);
}

void
rp_tracks_number(struct rp_tracks *tracks, struct rp_import *import,
                 const struct rp_chrome_event *file)
{
	bool is_ours = rp_chrome_has(file, RP_CHROME_OURS);
	size_t count = rp_table_count(tracks->threads);
	int32_t rank = -1, threads = 0;
	struct rp_track **all;

	for (size_t i = 0; i < count; i++) {
		const struct rp_track *track = rp_table_at(tracks->threads, i);

		track->process->is_used |= track->is_used;
	}
	rank_processes(tracks, import, file);
	all = (struct rp_track **)rp_table_sorted(tracks->threads, compare_tracks);
	for (size_t i = 0; i < count; i++) {
		struct rp_track *track = all[i];

		if (!track->is_used)
			continue;
		if (track->process->rank != rank) {
			rank = track->process->rank;
			threads = 0;
			name_process(import, track->process, is_ours);
		}
		if (!track->id.n)
			number_track(track, &threads);
		write_name(import, rp_buf_str(&track->id),
		           track->name.n || rp_is_integer(track->tid) ? rp_buf_str(&track->name)
		                                                      : track->tid,
		           is_ours);
	}
	free(all);
}
