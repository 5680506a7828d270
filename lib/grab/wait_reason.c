/* Sorts system calls by what they wait for. */
#include <linux/futex.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/procfs.h"
#include "grab/wait_reason.h"

static const int16_t file_calls[] = {
    SYS_openat,    SYS_close,        SYS_pread64,        SYS_pwrite64,        SYS_preadv,
    SYS_pwritev,   SYS_lseek,        SYS_fsync,          SYS_fdatasync,       SYS_sync,
    SYS_syncfs,    SYS_msync,        SYS_fstat,          SYS_newfstatat,      SYS_statx,
    SYS_statfs,    SYS_fstatfs,      SYS_faccessat,      SYS_getdents64,      SYS_readlinkat,
    SYS_mkdirat,   SYS_unlinkat,     SYS_renameat2,      SYS_linkat,          SYS_symlinkat,
    SYS_truncate,  SYS_ftruncate,    SYS_fallocate,      SYS_flock,           SYS_fcntl,
    SYS_fadvise64, SYS_readahead,    SYS_sendfile,       SYS_copy_file_range, SYS_sync_file_range,
    SYS_io_submit, SYS_io_getevents, SYS_io_uring_enter,
#ifdef SYS_open
    SYS_open,      SYS_creat,        SYS_stat,           SYS_lstat,           SYS_access,
    SYS_mkdir,     SYS_rmdir,        SYS_unlink,         SYS_rename,          SYS_renameat,
#endif
};

/* These work on a file or a stream. */
static const int16_t transfer_calls[] = {SYS_read,   SYS_write,   SYS_readv,
                                         SYS_writev, SYS_preadv2, SYS_pwritev2};

static const int16_t stream_calls[] = {
    SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,   SYS_sendto, SYS_sendmsg,  SYS_sendmmsg,
    SYS_connect,  SYS_accept,  SYS_accept4,    SYS_ppoll,  SYS_pselect6, SYS_epoll_pwait,
#ifdef SYS_poll
    SYS_poll,     SYS_select,  SYS_epoll_wait,
#endif
};

static const int16_t sleep_calls[] = {SYS_nanosleep, SYS_clock_nanosleep};
static const int16_t lock_calls[] = {SYS_futex, SYS_semop, SYS_semtimedop};
static const int16_t child_calls[] = {SYS_wait4, SYS_waitid, SYS_clone, SYS_clone3,
#ifdef SYS_vfork
                                      SYS_vfork
#endif
};

static bool
is_among(const struct rp_system_call *call, const int16_t *numbers, size_t count)
{
	while (count-- > 0)
		if (call->number == numbers[count])
			return true;
	return false;
}

#define IS_AMONG(call, numbers) is_among(call, numbers, RP_COUNT(numbers))

/* Looks only at the link in /proc: stat on a file system that hangs would hang us too. */
static bool
is_file(pid_t tid, int fd)
{
	struct rp_buf target = {0};
	char name[32];
	bool is;

	snprintf(name, sizeof(name), "fd/%d", fd);
	is = rp_proc_link(&target, tid, name) && target.p[0] == '/' &&
	     !rp_str_among(rp_buf_str(&target), "/dev/pts/* /dev/tty* /dev/console");
	rp_buf_free(&target);
	return is;
}

/* Programs also sleep by waiting for no descriptors. */
static bool
watches_nothing(const struct rp_system_call *call)
{
#ifdef SYS_poll
	if (call->number == SYS_poll || call->number == SYS_select)
		return !(int)call->arguments[call->number == SYS_poll];
#endif
	return (call->number == SYS_ppoll || call->number == SYS_pselect6) &&
	       !(int)call->arguments[call->number == SYS_ppoll];
}

/* pthread_join waits for a word to change that holds the other thread's id. */
static bool
joins_thread(pid_t tid, const struct rp_system_call *call)
{
	char path[64];

	if (call->number != SYS_futex || call->arguments[1] & FUTEX_PRIVATE_FLAG)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/task/%d", tid, (int)call->arguments[2]);
	return access(path, F_OK) == 0;
}

/* Outside a system call, a thread is held by a signal, or is waiting for a page of its memory. */
static enum rp_wait_reason
reason_without_call(pid_t tid)
{
	struct rp_proc_status status;

	rp_proc_status(&status, tid);
	return status.state == 'T' || status.state == 't' ? RP_WAITS_STOPPED : RP_WAITS_FOR_FILE;
}

enum rp_wait_reason
rp_wait_reason_of(pid_t tid, const struct rp_system_call *call, bool is_blocked)
{
	if (IS_AMONG(call, file_calls) ||
	    (IS_AMONG(call, transfer_calls) && is_file(tid, (int)call->arguments[0])))
		return RP_WAITS_FOR_FILE;
	if (!is_blocked)
		return RP_NOT_WAITING;
	if (call->number == RP_NO_SYSTEM_CALL)
		return reason_without_call(tid);
	if (IS_AMONG(call, sleep_calls) || watches_nothing(call))
		return RP_WAITS_IN_SLEEP;
	if (IS_AMONG(call, transfer_calls) || IS_AMONG(call, stream_calls))
		return RP_WAITS_FOR_STREAM;
	if (IS_AMONG(call, lock_calls))
		return joins_thread(tid, call) ? RP_WAITS_FOR_THREADS : RP_WAITS_FOR_LOCK;
	return IS_AMONG(call, child_calls) ? RP_WAITS_FOR_CHILD : RP_WAITS_OTHERWISE;
}

/* A call that has been stopped and resumed no longer shows its number. */
static enum rp_wait_reason
refine(enum rp_wait_reason reason, struct rp_str path)
{
	const char *last = rp_str_find_last(path, ";");
	struct rp_str name =
	    rp_frame_split(last ? rp_str_between(last + 1, path.p + path.n) : path).name;

	if (reason != RP_WAITS_FOR_LOCK && reason != RP_WAITS_OTHERWISE)
		return reason;
	if (rp_str_among(name, "sleep usleep nanosleep clock_nanosleep"))
		return RP_WAITS_IN_SLEEP;
	if (rp_str_among(name, "pthread_join pthread_cond_* pthread_barrier_wait std::thread::join "
	                       "std::condition_variable::wait"))
		return RP_WAITS_FOR_THREADS;
	return rp_str_among(name, "poll select") ? RP_WAITS_FOR_STREAM : reason;
}

enum rp_wait_reason
rp_wait_reason_at(struct rp_str path, enum rp_path_end end, enum rp_wait_reason reason)
{
	return end == RP_ENDS_IN_MPI        ? RP_NOT_WAITING
	       : reason == RP_WAITS_STOPPED ? reason
	       : end == RP_ENDS_IN_BARRIER  ? RP_WAITS_FOR_THREADS
	       : end == RP_ENDS_IN_CRITICAL ? RP_WAITS_FOR_LOCK
	                                    : refine(reason, path);
}

struct rp_str
rp_wait_frame(enum rp_wait_reason reason)
{
	static const char *const frames[] = {
	    [RP_NOT_WAITING] = "",
	    [RP_WAITS_FOR_FILE] = "file I/O||io",
	    [RP_WAITS_IN_SLEEP] = "sleep||wait",
	    [RP_WAITS_FOR_LOCK] = "lock||wait",
	    [RP_WAITS_FOR_THREADS] = "other threads||wait",
	    [RP_WAITS_FOR_CHILD] = "child process||wait",
	    [RP_WAITS_FOR_STREAM] = "pipe or socket||wait",
	    [RP_WAITS_STOPPED] = "stopped||wait",
	    [RP_WAITS_OTHERWISE] = "other||wait",
	};

	return rp_str(frames[reason]);
}
