/* Reads /proc/TID/syscall, and knows which blocked calls survive a stop. */
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/number.h"
#include "grab/system_call.h"

#ifdef __aarch64__
static const uint8_t argument_registers[] = {0, 1, 2, 3, 4, 5};
#else
static const uint8_t argument_registers[] = {5, 4, 1, 10, 8, 9};
#endif

/* The kernel restarts these with the time that they had left. */
static const int16_t resuming_calls[] = {
    SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll,           SYS_pselect6,
    SYS_wait4, SYS_waitid,    SYS_rt_sigsuspend,   SYS_restart_syscall,
#ifdef SYS_poll
    SYS_poll,  SYS_select,    SYS_pause,
#endif
};

bool
rp_blocked_parse(struct rp_str text, struct rp_system_call *call, struct rp_registers *registers)
{
	uint64_t words[RP_COUNT(call->arguments) + 2];
	size_t count = 0;

	*call = (struct rp_system_call){0};
	if (!rp_parse_int64(rp_str_cut(&text, ' '), &call->number))
		return false;
	while (count < RP_COUNT(words) && rp_str_skip(&text, "0x") &&
	       rp_take_hex(&text, &words[count])) {
		rp_str_skip(&text, " ");
		count++;
	}
	if (count < 2 || !words[count - 1]) /* A thread that is ending has no registers. */
		return false;
	*registers = (struct rp_registers){.pc = words[count - 1]};
	rp_register_set(registers, RP_SP, words[count - 2]);
	for (size_t i = 0; i + 2 < count; i++)
		rp_register_set(registers, argument_registers[i], call->arguments[i] = words[i]);
	return true;
}

bool
rp_system_call_resumes(const struct rp_system_call *call)
{
	for (size_t i = 0; i < RP_COUNT(resuming_calls); i++)
		if (call->number == resuming_calls[i])
			return true;
	return false;
}
