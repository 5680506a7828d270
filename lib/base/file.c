/* Reads, writes and maps files, and removes unfinished output at exit. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"

enum { PIPE_BYTES = 1 << 20, MAP_SLACK = 1 << 16 };

static const char *volatile unfinished;

bool
rp_write_all(int fd, struct rp_str bytes)
{
	while (bytes.n) {
		ssize_t n = write(fd, bytes.p, bytes.n);

		if (n >= 0)
			bytes = rp_str_from(bytes, (size_t)n);
		else if (errno == EAGAIN)
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool
rp_read_file(const char *path, struct rp_buf *buf)
{
	enum { STEP = 1 << 14 };
	int fd = open(path, O_RDONLY | O_CLOEXEC), error;
	ssize_t n;

	buf->n = 0;
	if (fd < 0)
		return false;
	while ((n = read(fd, rp_buf_room(buf, STEP), STEP)) > 0 || (n < 0 && errno == EINTR))
		buf->n += n > 0 ? (size_t)n : 0;
	error = errno;
	close(fd);
	errno = error;
	return n == 0;
}

void
rp_widen_pipe(int fd)
{
	fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
}

static void
remove_unfinished(void)
{
	if (unfinished)
		unlink(unfinished);
}

static void
on_lost_page(int signal)
{
	(void)signal;
	remove_unfinished();
	rp_write_all(STDERR_FILENO, rp_str(program_invocation_short_name));
	rp_write_all(STDERR_FILENO, RP_STR(": an input file shrank or failed while it was read\n"));
	_exit(RP_EXIT_TROUBLE);
}

bool rp_may_catch_sigbus;

void
rp_expect_lost_pages(void)
{
	if (rp_may_catch_sigbus)
		signal(SIGBUS, on_lost_page);
}

const char *
rp_map(int fd, size_t size)
{
	char *map = mmap(NULL, size + MAP_SLACK, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (map == MAP_FAILED)
		return NULL;
	if (size && mmap(map, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
		rp_unmap(map, size);
		return NULL;
	}
	rp_expect_lost_pages();
	return map;
}

void
rp_unmap(const char *map, size_t size)
{
	if (map)
		munmap((void *)map, size + MAP_SLACK);
}

static void
on_fatal_signal(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

void
rp_remove_at_exit(const char *path)
{
	static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU};
	static bool armed;

	unfinished = path;
	if (armed || !path)
		return;
	armed = true;
	atexit(remove_unfinished);
	for (size_t i = 0; i < RP_COUNT(fatal); i++) {
		struct sigaction old;

		if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			signal(fatal[i], on_fatal_signal);
	}
}
