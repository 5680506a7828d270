/* Which system calls a stop can cut short, and the call that does the rest of each. */
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "base/target.h"
#include "grab/short_transfer.h"

/* Linux moves at most this much in one call, with or without a stop. */
enum { LARGEST_TRANSFER = 0x7ffff000 };

enum { MEMORY_DEVICES = 1, DEV_ZERO = 5, DEV_RANDOM = 8, DEV_URANDOM = 9 };

/* The bytes after the first DONE of a list of COUNT buffers, as far as they lie in one buffer. */
static struct iovec
rest_of_list(pid_t tid, uint64_t list, uint64_t count, uint64_t done)
{
	struct rp_target memory = rp_live_target(tid);
	struct iovec buffer;

	for (uint64_t i = 0;
	     i < count && i < IOV_MAX &&
	     rp_target_read(&memory, list + i * sizeof(buffer), &buffer, sizeof(buffer));
	     i++, done -= buffer.iov_len)
		if (done < buffer.iov_len)
			return (struct iovec){(char *)buffer.iov_base + done,
			                      buffer.iov_len - done};
	return (struct iovec){0};
}

static struct iovec
rest_of_buffer(uint64_t start, uint64_t size, uint64_t done)
{
	return (struct iovec){(void *)(start + done), size > done ? size - done : 0};
}

static struct iovec
next_bytes(const struct rp_short_transfer *transfer, pid_t tid)
{
	const uint64_t *arguments = transfer->call.arguments;
	struct rp_target memory = rp_live_target(tid);
	struct msghdr message;

	if (transfer->done >= LARGEST_TRANSFER)
		return (struct iovec){0};
	switch (transfer->call.number) {
	case SYS_read:
	case SYS_write:
	case SYS_recvfrom:
	case SYS_sendto:
		return rest_of_buffer(arguments[1], arguments[2], transfer->done);
	case SYS_getrandom:
		return rest_of_buffer(arguments[0], arguments[1], transfer->done);
	case SYS_readv:
	case SYS_writev:
		return rest_of_list(tid, arguments[1], arguments[2], transfer->done);
	case SYS_recvmsg:
	case SYS_sendmsg:
		if (rp_target_read(&memory, arguments[1], &message, sizeof(message)))
			return rest_of_list(tid, (uint64_t)message.msg_iov, message.msg_iovlen,
			                    transfer->done);
	}
	return (struct iovec){0};
}

static uint64_t
socket_flags(const struct rp_system_call *call)
{
	if (call->number == SYS_recvfrom || call->number == SYS_sendto)
		return call->arguments[3];
	return call->number == SYS_recvmsg || call->number == SYS_sendmsg ? call->arguments[2] : 0;
}

static bool
is_write(const struct rp_system_call *call)
{
	return call->number == SYS_write || call->number == SYS_writev ||
	       call->number == SYS_sendto || call->number == SYS_sendmsg;
}

static bool
is_stream_socket(const char *path)
{
	char protocol[32] = {0};

	return getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       rp_str_among(rp_str(protocol), "TCP* UNIX-STREAM");
}

static bool
is_endless(const struct stat *st)
{
	unsigned device = minor(st->st_rdev);

	return S_ISCHR(st->st_mode) && major(st->st_rdev) == MEMORY_DEVICES &&
	       (device == DEV_ZERO || device == DEV_RANDOM || device == DEV_URANDOM);
}

/* Most reads may be short anyway, and a stop never shortens a write to a file. */
bool
rp_transfer_is_short(struct rp_short_transfer *transfer, pid_t tid)
{
	const struct rp_system_call *call = &transfer->call;
	char path[64];
	struct stat st;

	if (!next_bytes(transfer, tid).iov_len || socket_flags(call) & (MSG_DONTWAIT | MSG_PEEK))
		return false;
	if (call->number == SYS_getrandom)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", tid, (int)call->arguments[0]);
	if (stat(path, &st) != 0)
		return false;
	transfer->on_socket = S_ISSOCK(st.st_mode);
	if (is_write(call))
		return transfer->on_socket || S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode);
	return is_endless(&st) || (socket_flags(call) & MSG_WAITALL && is_stream_socket(path));
}

bool
rp_short_transfer_rest(const struct rp_short_transfer *transfer, pid_t tid,
                       struct rp_system_call *rest)
{
	const struct rp_system_call *call = &transfer->call;
	struct iovec next = next_bytes(transfer, tid);
	uint64_t start = (uint64_t)next.iov_base, fd = call->arguments[0];

	if (call->number == SYS_getrandom)
		*rest = (struct rp_system_call){
		    SYS_getrandom, .arguments = {start, next.iov_len, call->arguments[2]}};
	else if (transfer->on_socket)
		*rest = (struct rp_system_call){
		    is_write(call) ? SYS_sendto : SYS_recvfrom,
		    .arguments = {fd, start, next.iov_len, socket_flags(call) | MSG_NOSIGNAL}};
	else
		*rest = (struct rp_system_call){is_write(call) ? SYS_write : SYS_read,
		                                .arguments = {fd, start, next.iov_len}};
	return next.iov_len > 0;
}
