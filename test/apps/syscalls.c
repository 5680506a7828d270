/*
 * Makes the system calls that a signal or a stop would disturb, until there is a file "stop". Fails
 * if one is interrupted, or moves too few bytes or the wrong ones. Makes the file "ready" once a
 * long time-out has expired.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 1 << 20, FIRST = 300000 };

static char pattern[SIZE];
static int pipe_ends[2], sockets[2];

static void
expect(const char *call, long result, long expected)
{
	if (result != expected)
		err(1, "%s gave %ld, not %ld", call, result, expected);
}

static void *
read_pipe(void *unused)
{
	static char piece[SIZE];
	ssize_t n;

	for (size_t at = 0; (n = read(pipe_ends[0], piece, SIZE - at)); at = (at + n) % SIZE)
		expect("reading the pipe", n > 0 && memcmp(piece, pattern + at, n) == 0, 1);
	return unused;
}

static void *
read_socket(void *unused)
{
	static char whole[SIZE];
	ssize_t n;

	while ((n = recv(sockets[0], whole, SIZE, MSG_WAITALL))) {
		expect("recv", n, SIZE);
		expect("comparing", memcmp(whole, pattern, SIZE), 0);
	}
	return unused;
}

static void *
time_out(void *unused)
{
	struct epoll_event event;
	int epoll = epoll_create1(0);
	sigset_t none;

	sigemptyset(&none);
	expect("a long epoll_wait", epoll_wait(epoll, &event, 1, 200), 0);
	close(creat("ready", 0600));
	while (access("stop", F_OK) != 0) {
		expect("epoll_wait", epoll_wait(epoll, &event, 1, 1), 0);
		for (int i = 0; i < 20; i++) {
			sigtimedwait(&none, NULL, &(struct timespec){0, 20000});
			expect("sigtimedwait's errno", errno, EAGAIN);
		}
	}
	return unused;
}

int
main(void)
{
	void *(*const jobs[])(void *) = {read_pipe, read_socket, time_out};
	struct iovec parts[] = {{pattern, FIRST}, {pattern + FIRST, SIZE - FIRST}};
	static char scratch[SIZE];
	int zero = open("/dev/zero", O_RDONLY);
	pthread_t threads[3];

	for (unsigned i = 0; i < SIZE; i++)
		pattern[i] = (char)(i * 2654435761U >> 24);
	expect("pipe", pipe(pipe_ends), 0);
	expect("socketpair", socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	while (access("stop", F_OK) != 0) {
		expect("write", write(pipe_ends[1], pattern, SIZE), SIZE);
		expect("writev", writev(pipe_ends[1], parts, 2), SIZE);
		expect("send", send(sockets[1], pattern, SIZE, 0), SIZE);
		expect("sendmsg",
		       sendmsg(sockets[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0),
		       SIZE);
		expect("read", read(zero, scratch, SIZE), SIZE);
		expect("getrandom", getrandom(scratch, FIRST, 0), FIRST);
	}
	close(pipe_ends[1]);
	close(sockets[1]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
