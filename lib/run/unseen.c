/* Finds out whether the probe misses what the program does, and says so once in the job. */
#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "run/snapshot.h"
#include "run/unseen.h"
#include "shm/rundir.h"

enum { MOST_PROCESSES = 64 };

static bool
is_trace_run(pid_t pid)
{
	struct rp_buf exe = {0};
	bool found = rp_proc_link(&exe, pid, "exe") &&
	             rp_str_is(rp_str_basename(rp_buf_str(&exe)), "trace-run");

	rp_buf_free(&exe);
	return found;
}

/* The loader maps the probe before libc, so it cannot be on its way. Leaves the maps in TEXT. */
static const char *
why_no_probe(pid_t pid, struct rp_buf *text)
{
	struct rp_str maps;

	if (!rp_proc_read(text, pid, "maps") || !rp_str_find(maps = rp_buf_str(text), "[vdso]"))
		return NULL;
	if (!rp_str_find(maps, "/ld-") && !rp_str_find(maps, "/ld64"))
		return "static";
	return rp_str_find(maps, "/libc.") && !rp_str_find(maps, "librankpipe-probe") ? "no_probe"
	                                                                              : NULL;
}

/* An MPI library that has been started shares memory with its launcher or with other ranks. */
static bool
has_started_mpi(struct rp_str maps)
{
	bool has_library = rp_str_find(maps, "/libmpi");

	while (maps.n) {
		struct rp_str line = rp_str_cut(&maps, '\n'), name = rp_str_basename(line);

		if (rp_str_find(line, " rw-s ") && !rp_str_starts(name, RP_MAP_PREFIX) &&
		    (has_library ||
		     rp_str_among(name, "vader_segment* sm_segment* mpich_shar* mpich_shm*")))
			return true;
	}
	return false;
}

/* A wrapper script has the probe, but what it starts may not. Another trace-run sees to its own. */
static const char *
search_descendants(pid_t root)
{
	struct rp_buf text = {0};
	const char *reason = NULL;
	rp_pids pids = {0};

	*RP_PUSH(pids) = root;
	for (size_t i = 0; i < pids.n && i < MOST_PROCESSES && !reason; i++) {
		char *name;
		int32_t pid;

		if (is_trace_run(pids.v[i]))
			continue;
		name = rp_format("task/%d/children", pids.v[i]);
		text.n = 0;
		if (!(reason = why_no_probe(pids.v[i], &text)) &&
		    has_started_mpi(rp_buf_str(&text)))
			reason = "bypassed";

		if (rp_proc_read(&text, pids.v[i], name))
			for (struct rp_str rest = rp_buf_str(&text);
			     rp_parse_index(rp_str_cut(&rest, ' '), &pid);)
				*RP_PUSH(pids) = pid;
		free(name);
	}
	rp_buf_free(&text);
	free(pids.v);
	return reason;
}

bool
rp_unseen_has_mpi_library(const struct rp_recorder *self)
{
	struct rp_buf maps = {0};
	bool found = rp_proc_read(&maps, rp_recorder_program(self), "maps") &&
	             rp_str_find(rp_buf_str(&maps), "/libmpi");

	rp_buf_free(&maps);
	return found;
}

const char *
rp_unseen_reason(const struct rp_recorder *self)
{
	return self->map->bypassed      ? "bypassed"
	       : self->map->unknown_mpi ? "unknown_mpi"
	                                : self->unseen;
}

static void
warn(struct rp_recorder *self, const char *reason)
{
	static const struct {
		const char *reason, *text;
	} warnings[] = {
	    {"static", "the program is linked statically, so its MPI calls cannot be seen"},
	    {"no_probe",
	     "the probe was not loaded into the program, which may be static or setuid, or clear LD_PRELOAD; so its MPI calls cannot be seen"},
	    {"bypassed",
	     "the program calls MPI in a way that bypasses the probe, such as through dlsym, so those calls cannot be seen"},
	    {"unknown_mpi",
	     "the probe does not know this MPI library, so it can time the calls but cannot see what they wait for"},
	};

	if (self->marks & RP_MARK_WARNED_UNSEEN)
		return;
	self->marks |= RP_MARK_WARNED_UNSEEN;
	for (size_t i = 0; i < RP_COUNT(warnings); i++)
		if (strcmp(reason, warnings[i].reason) == 0 &&
		    rp_job_mark(self->job, RP_MARK_WARNED_UNSEEN))
			rp_warn("%s%s", warnings[i].text,
			        self->options->hang_timeout ? "; it will not count as hung" : "");
}

/* A static program that only starts the real one, as a container runtime does, is no reason to
 * warn. */
void
rp_unseen_watch(struct rp_recorder *self)
{
	const struct rp_map *map = self->map;
	const struct rp_map_death *shared = rp_map_death(map);
	int64_t age = rp_now() - map->clock.origin_monotonic;
	const char *before = self->unseen, *reason;
	bool ended = self->child->ended;

	if (!self->unseen && !ended && !rp_recorder_uses_mpi(self) &&
	    rp_now() >= self->next_search) {
		self->unseen = search_descendants(rp_recorder_program(self));
		self->next_search = rp_now() + RP_MIN(age / 4, 5 * RP_SECOND);
	}
	if (!self->unseen && ended && !map->owner && !shared->preloaded &&
	    !self->child->exec_failed)
		self->unseen = "no_probe";
	if (rp_recorder_uses_mpi(self) ||
	    (map->owner && self->unseen && strcmp(self->unseen, "bypassed") != 0))
		self->unseen = NULL;
	if (self->unseen != before)
		rp_snapshot_update_attrs(self);
	if ((reason = rp_unseen_reason(self)) && (ended || !self->unseen || age > 30 * RP_SECOND))
		warn(self, reason);
	if (ended && shared->kokkos_started && !shared->kokkos_connected &&
	    rp_job_mark(self->job, RP_MARK_WARNED_KOKKOS))
		rp_warn(
		    "Kokkos has loaded another tool in place of the probe, so its kernels, regions and memory are not recorded");
}
