/* handlers HOW: uses signals in that way and prints what it sees, which no tool may change. */
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/region.h>

static char *volatile page;
static sigjmp_buf safe_place;

static void
say(int signal)
{
	printf("handler of %d\n", signal);
}

static void
raise_again(int number)
{
	say(number);
	signal(number, SIG_DFL);
	raise(number);
}

static void
count_frames(int signal)
{
	void *frames[64];

	printf("%d frames\n", backtrace(frames, 64));
	raise_again(signal);
}

static void
leave(int signal)
{
	say(signal);
	_exit(7);
}

static void
jump_back(int signal)
{
	siglongjmp(safe_place, signal);
}

static void
open_page(int signal, siginfo_t *info, void *context)
{
	(void)context;
	printf("signal %d, code %d, at the page: %d\n", signal, info->si_code,
	       info->si_addr == page);
	mprotect(page, 1, PROT_WRITE);
}

static void
show_actions(void)
{
	struct sigaction action;

	for (int i = 1; i <= SIGSYS; i++)
		if (sigaction(i, NULL, &action) == 0)
			printf("%d: default %d, ours %d, flags %x\n", i,
			       action.sa_handler == SIG_DFL, action.sa_handler == say,
			       (unsigned)action.sa_flags & (SA_SIGINFO | SA_RESTART | SA_ONSTACK));
}

static void
fault_in_child(void)
{
	int status;

	if (fork() == 0)
		*page = 1;
	wait(&status);
	printf("the child had signal %d\n", WTERMSIG(status));
}

static void
call_null(void)
{
	static void (*volatile function)(void);

	function(); /* NOLINT(clang-analyzer-core.CallAndMessage): the null call */
}

/* The array leaves what an earlier signal put on the stack as it was. */
static void
abort_below_array(void)
{
	volatile char array[1 << 15];

	array[0] = 0;
	if (!array[0])
		abort();
}

static void
prepare(const char *how)
{
#define IS(name) (strcmp(how, name) == 0)
	if (IS("again"))
		signal(SIGSEGV, raise_again);
	if (IS("backtrace"))
		signal(SIGSEGV, count_frames);
	if (IS("exit"))
		signal(SIGSEGV, leave);
	if (IS("jump"))
		signal(SIGSEGV, jump_back);
	if (IS("once"))
		sigaction(SIGSEGV,
		          &(struct sigaction){.sa_handler = say, .sa_flags = (int)SA_RESETHAND},
		          NULL);
	if (IS("repair"))
		sigaction(SIGSEGV,
		          &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO},
		          NULL);
	if (IS("term") || IS("show") || IS("later"))
		signal(SIGTERM, say);
	if (IS("ignore"))
		signal(SIGTERM, SIG_IGN);
}

int
main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	struct epoll_event event;

	setvbuf(stdout, NULL, _IONBF, 0);
	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	prepare(how);
	rp_region_begin("work");
	if (IS("show"))
		show_actions();
	else if (IS("null"))
		call_null();
	else if (IS("later") && raise(SIGTERM) == 0)
		abort_below_array();
	else if (IS("child"))
		fault_in_child();
	else if (IS("term") || IS("ignore"))
		raise(SIGTERM);
	else if (IS("epoll"))
		printf("%d\n", epoll_wait(epoll_create1(0), &event, 1, 900));
	else if (!sigsetjmp(safe_place, 1))
		*page = 1; /* the faulting line */
	rp_region_end();
	puts("survived");
	return 0;
}
