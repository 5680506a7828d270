/* Writes a rank's state and stacks as they are now, and the attrs that tell how it died. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/host.h"
#include "grab/grab.h"
#include "run/snapshot.h"
#include "shm/ticks.h"

#define FRESH_FOR (10 * RP_SECOND)

void
rp_snapshot_sink(void *recorder, struct rp_str lines)
{
	struct rp_recorder *self = recorder;

	if (self->snapshot.is_open)
		rp_buf_add(&self->snapshot.records, lines);
	else if (self->out)
		rp_write_text(self->out, lines);
}

/* Adds a proc record of the last snapshot, with ATTRS, which it frees. */
static void
add_proc(const struct rp_recorder *self, struct rp_buf *records, struct rp_buf *attrs)
{
	struct rp_id id = rp_map_id(self->map);
	struct rp_buf text = {0};

	if (self->map->size > 0)
		rp_attr_add_number(attrs, "size", self->map->size);
	rp_attr_add(attrs, "host", rp_str(rp_host_name()));
	rp_map_add_proc_attrs(self->map, attrs);
	rp_attr_add_number(attrs, "snap", self->map->snap);
	rp_id_format(&text, &id);
	rp_fields_format(records, &(struct rp_fields){.kind = RP_PROC,
	                                              .id = rp_buf_str(&text),
	                                              .attrs = rp_buf_str(attrs)});
	rp_buf_free(&text);
	rp_buf_free(attrs);
}

static void
add_state(struct rp_recorder *self, struct rp_snapshot snapshot)
{
	struct rp_buf attrs = {0};

	rp_attr_add(&attrs, "state", rp_str(self->map->finalized ? "finalized" : "running"));
	rp_shm_decoder_add_condition(self->decoder, &attrs, snapshot);
	add_proc(self, &self->snapshot.records, &attrs);
	self->snapshot.is_open = true;
	rp_shm_decoder_state(self->decoder, snapshot);
	self->snapshot.is_open = false;
}

#ifdef RP_HAVE_LIBDW
/* Makes the state and the stacks the snapshot's records, or else nothing. */
static bool
add_stacks(struct rp_recorder *self, const struct rp_death_note *note)
{
	struct rp_member member = {rp_recorder_program(self), self->map->rank, self->map->size};
	struct rp_dying_thread dying = {note, rp_buf_str(&self->ending.traceback)};
	int fd = memfd_create("snapshot", MFD_CLOEXEC);
	struct rp_buf warnings = {0};
	struct rp_writer *out;
	char *path;
	bool ok;

	if (fd < 0)
		return false;
	out = rp_writer_on(fd, "the stacks", RP_TEXT);
	rp_diag_divert(&warnings);
	rp_grab(&(rp_members){&member, 1, 1}, out,
	        &(struct rp_grab_options){.count = 1,
	                                  .timeout = 2 * RP_SECOND,
	                                  .snap = self->map->snap,
	                                  .dying = note ? &dying : NULL});
	rp_diag_divert(NULL);
	path = rp_format("/proc/self/fd/%d", fd);
	ok = rp_writer_close(out, RP_WHOLE) && rp_read_file(path, &self->snapshot.records) &&
	     rp_process_lives(member.pid);
	if (!ok)
		self->snapshot.records.n = 0;
	else if (warnings.n && rp_job_mark(self->job, RP_MARK_WARNED_STACKS))
		rp_write_all(STDERR_FILENO, rp_buf_str(&warnings));
	rp_buf_free(&warnings);
	free(path);
	close(fd);
	return self->snapshot.records.n > 0;
}
#else
static bool
add_stacks(struct rp_recorder *self, const struct rp_death_note *note)
{
	(void)self;
	(void)note;
	return false;
}
#endif

void
rp_snapshot_take(struct rp_recorder *self, bool with_stacks, const struct rp_death_note *note)
{
	struct rp_map *map = self->map;
	uint64_t progress = rp_shm_decoder_progress(self->decoder);
	struct rp_snapshot snapshot = {map->snap + 1, map->last_seen = rp_ticks(map->clock.cycles),
	                               !with_stacks && !rp_map_is_still(map, progress)};

	if (rp_map_death(map)->snapshot_is_final)
		return;
	map->snap_holds = false; /* If we are killed now, trace-cat must write the state itself. */
	map->snap++;
	self->snapshot.records.n = 0;
	self->snapshot.stacks_at = with_stacks && add_stacks(self, note) ? rp_now() : 0;
	if (!self->snapshot.stacks_at)
		add_state(self, snapshot);
	rp_write_text(self->out, rp_buf_str(&self->snapshot.records));
	rp_writer_flush(self->out);
	map->snap_progress = progress;
	map->snap_holds = !snapshot.moving;
}

bool
rp_snapshot_is_fresh(struct rp_recorder *self)
{
	return self->snapshot.stacks_at && rp_now() - self->snapshot.stacks_at < FRESH_FOR &&
	       self->map->snap_holds &&
	       self->map->snap_progress == rp_shm_decoder_progress(self->decoder);
}

void
rp_snapshot_save(struct rp_recorder *self)
{
	enum rp_cause cause = self->ending.death.cause;
	struct rp_buf records = {0}, attrs = {0}, proc = {0};

	if (cause)
		rp_attr_add(&attrs, "state",
		            rp_str(cause == RP_CAUSE_SIGNAL || cause == RP_CAUSE_TERMINATED
		                       ? "killed"
		                       : "exited"));
	add_proc(self, &proc, &attrs);
	if (self->out && cause) { /* SIGKILL may come before the file can be finished. */
		rp_write_text(self->out, rp_buf_str(&proc));
		rp_writer_flush(self->out);
	}
	rp_buf_add(&records, rp_buf_str(&self->snapshot.records));
	rp_buf_add(&records, rp_buf_str(&proc));
	rp_job_save(self->job, rp_buf_str(&records));
	rp_buf_free(&records);
	rp_buf_free(&proc);
}

void
rp_add_signal_name(struct rp_buf *out, int signal)
{
	const char *name = sigabbrev_np(signal);

	if (name)
		rp_buf_printf(out, "SIG%s", name);
	else
		rp_buf_add_number(out, signal);
}

static void
add_text_attr(struct rp_buf *attrs, const char *key, const char *text, size_t size)
{
	if (*text)
		rp_attr_add(attrs, key, (struct rp_str){text, strnlen(text, size)});
}

static void
add_death_attrs(struct rp_buf *attrs, const struct rp_run_ending *ending)
{
	static const char *const causes[RP_CAUSES] = {"",     "signal",    "abort",      "error",
	                                              "exit", "exception", "terminated", "hang"};
	const struct rp_death_note *death = &ending->death;

	rp_attr_add(attrs, "cause", rp_str(causes[death->cause]));
	rp_attr_add_number(attrs, "died", death->time);
	if (death->signal) {
		rp_buf_adds(attrs, " signal=");
		rp_add_signal_name(attrs, death->signal);
	}
	if ((death->signal == SIGSEGV || death->signal == SIGBUS) && death->signal_code > 0 &&
	    death->signal_code != SI_KERNEL)
		rp_buf_printf(attrs, " address=0x%" PRIx64, death->address);
	if (ending->by_oom_killer)
		rp_attr_add_number(attrs, "oom", 1);
	if (death->cause == RP_CAUSE_ABORT || death->cause == RP_CAUSE_EXIT)
		rp_attr_add_number(attrs, "status", death->status);
	add_text_attr(attrs, "call", death->call, sizeof(death->call));
	add_text_attr(attrs, "argument", death->argument, sizeof(death->argument));
	add_text_attr(attrs, "error", death->error, sizeof(death->error));
}

void
rp_snapshot_update_attrs(struct rp_recorder *self)
{
	struct rp_map_death *shared = rp_map_death(self->map);
	struct rp_buf attrs = {0};

	if (self->unseen)
		rp_attr_add(&attrs, "unseen", rp_str(self->unseen));
	if (self->ending.death.cause)
		add_death_attrs(&attrs, &self->ending);
	while (attrs.n >= sizeof(shared->proc_attrs)) /* Never in the middle of an escape. */
		attrs.n = (size_t)((char *)memrchr(attrs.p, '\\', attrs.n) - attrs.p);
	snprintf(shared->proc_attrs, sizeof(shared->proc_attrs), "%s", rp_buf_cstr(&attrs));
	rp_buf_free(&attrs);
}
