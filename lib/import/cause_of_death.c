/* Writes how an imported process ended, with the attrs that trace-run uses. */
#include <inttypes.h>
#include <signal.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "import/cause_of_death.h"

/* The C library's names depend on its version and on the locale. */
static const struct {
	int number;
	const char *name, *description;
} signals[] = {
    {SIGHUP, "HUP", "Hangup"},
    {SIGINT, "INT", "Interrupt"},
    {SIGQUIT, "QUIT", "Quit"},
    {SIGILL, "ILL", "Illegal instruction"},
    {SIGTRAP, "TRAP", "Trace/breakpoint trap"},
    {SIGABRT, "ABRT", "Aborted"},
    {SIGBUS, "BUS", "Bus error"},
    {SIGFPE, "FPE", "Floating"},
    {SIGKILL, "KILL", "Killed"},
    {SIGUSR1, "USR1", "User defined signal 1"},
    {SIGSEGV, "SEGV", "Segmentation fault"},
    {SIGUSR2, "USR2", "User defined signal 2"},
    {SIGPIPE, "PIPE", "Broken pipe"},
    {SIGALRM, "ALRM", "Alarm clock"},
    {SIGTERM, "TERM", "Terminated"},
    {SIGXCPU, "XCPU", "CPU time limit exceeded"},
    {SIGXFSZ, "XFSZ", "File size limit exceeded"},
    {SIGSYS, "SYS", "Bad system call"},
};

int
rp_signal_named(struct rp_str name)
{
	rp_str_skip(&name, "SIG");
	for (size_t i = 0; i < RP_COUNT(signals); i++)
		if (rp_str_is(name, signals[i].name) || rp_str_starts(name, signals[i].description))
			return signals[i].number;
	return 0;
}

bool
rp_death_is_from_outside(const struct rp_death *death)
{
	return death->cause == RP_DIED_OF_SIGNAL && !death->error.n &&
	       (death->was_sent || death->signal == SIGTERM || death->signal == SIGINT ||
	        death->signal == SIGHUP || death->signal == SIGKILL);
}

bool
rp_death_says_more(const struct rp_death *death, const struct rp_death *known)
{
	return death->cause && (!known->cause || (rp_death_is_from_outside(known) &&
	                                          !rp_death_is_from_outside(death)));
}

static void
add_signal(struct rp_buf *attrs, int number)
{
	for (size_t i = 0; i < RP_COUNT(signals); i++)
		if (signals[i].number == number) {
			rp_buf_printf(attrs, " signal=SIG%s", signals[i].name);
			return;
		}
	rp_attr_add_number(attrs, "signal", number);
}

void
rp_death_add_attrs(struct rp_buf *attrs, const struct rp_death *death)
{
	static const char *const causes[] = {NULL, "signal", "abort", "error", "exception"};

	if (!death->cause)
		return;
	rp_attr_add(attrs, "state",
	            rp_str(death->cause == RP_DIED_OF_SIGNAL ? "killed" : "exited"));
	rp_attr_add(attrs, "cause",
	            rp_str(rp_death_is_from_outside(death) ? "terminated" : causes[death->cause]));
	if (death->signal)
		add_signal(attrs, death->signal);
	if (death->has_address)
		rp_buf_printf(attrs, " address=0x%" PRIx64, death->address);
	if (death->has_status)
		rp_attr_add_number(attrs, "status", death->status);
	if (death->error.n)
		rp_attr_add(attrs, "error", death->error);
}
