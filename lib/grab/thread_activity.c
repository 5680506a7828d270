/* Names what a blocked thread waits for: a mutex and its holder, a file, or time. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/procfs.h"
#include "base/target.h"
#include "grab/thread_activity.h"

enum subject { NOTHING, TIME, DESCRIPTOR, NAME, NAME_AT };

#define CALL(name, subject)                                                                        \
	{                                                                                          \
		SYS_##name, #name, subject                                                         \
	}

static const struct known_call {
	int number;
	const char *name;
	enum subject subject;
} known_calls[] = {
    CALL(read, DESCRIPTOR),
    CALL(write, DESCRIPTOR),
    CALL(readv, DESCRIPTOR),
    CALL(writev, DESCRIPTOR),
    CALL(pread64, DESCRIPTOR),
    CALL(pwrite64, DESCRIPTOR),
    CALL(preadv, DESCRIPTOR),
    CALL(pwritev, DESCRIPTOR),
    CALL(fsync, DESCRIPTOR),
    CALL(fdatasync, DESCRIPTOR),
    CALL(flock, DESCRIPTOR),
    CALL(fcntl, DESCRIPTOR),
    CALL(ftruncate, DESCRIPTOR),
    CALL(fallocate, DESCRIPTOR),
    CALL(fstat, DESCRIPTOR),
    CALL(ioctl, DESCRIPTOR),
    CALL(getdents64, DESCRIPTOR),
    CALL(openat, NAME_AT),
    CALL(newfstatat, NAME_AT),
    CALL(statx, NAME_AT),
    CALL(unlinkat, NAME_AT),
    CALL(mkdirat, NAME_AT),
    CALL(renameat, NAME_AT),
    CALL(faccessat, NAME_AT),
    CALL(chdir, NAME),
    CALL(statfs, NAME),
    CALL(nanosleep, TIME),
    CALL(clock_nanosleep, TIME),
    CALL(futex, NOTHING),
    CALL(wait4, NOTHING),
    CALL(waitid, NOTHING),
    CALL(ppoll, NOTHING),
    CALL(pselect6, NOTHING),
    CALL(epoll_pwait, NOTHING),
    CALL(recvfrom, NOTHING),
    CALL(recvmsg, NOTHING),
    CALL(sendto, NOTHING),
    CALL(sendmsg, NOTHING),
    CALL(connect, NOTHING),
    CALL(accept, NOTHING),
    CALL(accept4, NOTHING),
#ifdef SYS_open
    CALL(open, NAME),
    CALL(stat, NAME),
    CALL(lstat, NAME),
    CALL(access, NAME),
    CALL(unlink, NAME),
    CALL(mkdir, NAME),
    CALL(rename, NAME),
    CALL(poll, NOTHING),
    CALL(select, NOTHING),
    CALL(epoll_wait, NOTHING),
    CALL(pause, NOTHING),
#endif
};

static size_t
peek(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct rp_target memory = rp_live_target(tid);

	return memory.read(memory.context, address, to, size);
}

static bool
read_descriptor(struct rp_buf *path, pid_t tid, int fd)
{
	char *name = fd == AT_FDCWD ? rp_format("cwd") : rp_format("fd/%d", fd);
	bool ok = rp_proc_link(path, tid, name) && rp_str_starts(rp_buf_str(path), "/");

	free(name);
	return ok;
}

static bool
read_name(struct rp_buf *path, pid_t tid, int directory, uint64_t address)
{
	char name[1024] = {0};

	if (!peek(tid, address, name, sizeof(name) - 1))
		return false;
	if (*name != '/' && read_descriptor(path, tid, directory))
		rp_buf_adds(path, *name && path->n > 1 ? "/" : "");
	else
		path->n = 0;
	rp_buf_adds(path, name);
	return path->n > 0;
}

static bool
add_file(struct rp_buf *attrs, pid_t tid, const struct rp_system_call *call, enum subject subject)
{
	const uint64_t *arguments = call->arguments;
	struct rp_buf path = {0};
	bool found = subject == DESCRIPTOR ? read_descriptor(&path, tid, (int)arguments[0])
	             : subject == NAME     ? read_name(&path, tid, AT_FDCWD, arguments[0])
	                                   : subject == NAME_AT &&
	                                     read_name(&path, tid, (int)arguments[0], arguments[1]);

	if (found) {
		rp_attr_add(attrs, "doing", RP_STR("file"));
		rp_attr_add(attrs, "file", rp_buf_str(&path));
	}
	rp_buf_free(&path);
	return found;
}

static bool
is_same_process(pid_t tid, pid_t other)
{
	struct rp_proc_status first, second;

	return other > 0 && rp_proc_status(&first, tid) && rp_proc_status(&second, other) &&
	       first.group == second.group;
}

/*
 * glibc waits for a mutex while its first word is 2, and keeps the holder's id in it. Condition
 * variables, semaphores and joins use FUTEX_WAIT_BITSET, and OpenMP's barriers other values.
 */
static bool
waits_for_mutex(pid_t tid, const struct rp_system_call *call, pid_t *holder)
{
	int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
	pthread_mutex_t mutex;

	if (call->number != SYS_futex ||
	    peek(tid, call->arguments[0], &mutex, sizeof(mutex)) != sizeof(mutex) ||
	    (operation != FUTEX_LOCK_PI &&
	     (operation != FUTEX_WAIT || (int)call->arguments[2] != 2)))
		return false;
	*holder = mutex.__data.__nusers > 0 && is_same_process(tid, mutex.__data.__owner)
	              ? mutex.__data.__owner
	              : 0;
	return true;
}

pid_t
rp_add_thread_activity(struct rp_buf *attrs, pid_t tid, const struct rp_system_call *call)
{
	const struct known_call *known = known_calls;
	pid_t holder = 0;

	while (known < known_calls + RP_COUNT(known_calls) && known->number != call->number)
		known++;
	if (call->number == RP_NO_SYSTEM_CALL || call->number == SYS_sched_yield) {
		rp_attr_add(attrs, "doing", RP_STR("running"));
	} else if (known == known_calls + RP_COUNT(known_calls)) {
		rp_attr_add(attrs, "doing", RP_STR("wait"));
	} else if (known->subject == TIME) {
		rp_attr_add(attrs, "doing", RP_STR("sleep"));
	} else if (waits_for_mutex(tid, call, &holder)) {
		rp_attr_add(attrs, "doing", RP_STR("mutex"));
		if (holder)
			rp_attr_add_number(attrs, "holder", holder);
	} else {
		if (!add_file(attrs, tid, call, known->subject))
			rp_attr_add(attrs, "doing", RP_STR("wait"));
		rp_attr_add(attrs, "syscall", rp_str(known->name));
	}
	return holder;
}

/* A call through a null pointer has made no frame yet. */
static void
undo_call(struct rp_registers *registers, pid_t tid)
{
#ifdef __aarch64__
	(void)tid;
	registers->pc = registers->value[30] - 1;
#else
	if (peek(tid, registers->value[RP_SP], &registers->pc, sizeof(registers->pc))) {
		registers->pc--;
		registers->value[RP_SP] += sizeof(registers->pc);
	}
#endif
}

void
rp_rewind_to_signal(struct rp_registers *registers, const struct rp_death_note *note)
{
	mcontext_t saved;

	if (!note->context ||
	    peek(note->tid, note->context, &saved, sizeof(saved)) != sizeof(saved))
		return;
	*registers = rp_registers_of_signal(&saved);
	if (!registers->pc)
		undo_call(registers, note->tid);
}

static struct rp_str
without_probe_frames(struct rp_str path)
{
	struct rp_str rest = path, frame;

	while (rp_path_next(&rest, &frame))
		if (rp_str_starts(frame, RP_DYING_PREFIX) && frame.p > path.p)
			return rp_str_between(path.p, frame.p - 1);
	return path;
}

pid_t
rp_add_dying_activity(struct rp_buf *attrs, const struct rp_dying_thread *dying,
                      struct rp_str *path)
{
	const struct rp_death_note *note = dying->note;
	struct rp_system_call call = {.number = note->syscall};

	*path = dying->traceback.n ? dying->traceback : without_probe_frames(*path);
	if (note->cause != RP_CAUSE_TERMINATED) {
		rp_attr_add_number(attrs, "fault", 1);
		return 0;
	}
	memcpy(call.arguments, note->syscall_arguments, sizeof(call.arguments));
	if (call.number == RP_UNKNOWN_SYSCALL && rp_str_find(*path, "nanosleep"))
		call.number = SYS_nanosleep;
	return rp_add_thread_activity(attrs, note->tid, &call);
}
