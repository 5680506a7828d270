/* Tells calls that are nested in an MPI call from those that follow a longjmp out of it. */
#include <unwind.h>

#include "base/hash.h"
#include "probe/current_call.h"

enum { KNOWN_SITES = 512, LARGEST_WRAPPER_FRAME = 4096 };

RP_THREAD_LOCAL const struct rp_open_call *rp_outer_call;

/* Those that have been seen to be called inside an MPI call. Most are in MPI itself. */
static const void *_Atomic nested_sites[KNOWN_SITES];

struct search {
	const struct rp_open_call *call;
	bool gone;
};

/* Stops at the call's return address, or above the place where that would be. */
static _Unwind_Reason_Code
look_at_frame(struct _Unwind_Context *context, void *argument)
{
	struct search *search = argument;
	uintptr_t stack = _Unwind_GetCFA(context), call = (uintptr_t)search->call;

	if (stack <= call)
		return _URC_NO_REASON;
	search->gone = _Unwind_GetIP(context) != (uintptr_t)search->call->site;
	return search->gone && stack - call < LARGEST_WRAPPER_FRAME ? _URC_NO_REASON
	                                                            : _URC_END_OF_STACK;
}

static bool
is_on_stack(const struct rp_open_call *call, const void *inner_frame)
{
	return (uintptr_t)inner_frame < (uintptr_t)call && call->self == call;
}

const struct rp_mpi_call *
rp_current_call(const intptr_t **args)
{
	const struct rp_open_call *call = rp_outer_call;

	if (!call || call->self != call)
		return NULL;
	*args = call->args;
	return call->row;
}

bool
rp_call_encloses(const struct rp_open_call *call, const void *site)
{
	const void *_Atomic *known = &nested_sites[rp_mix((uintptr_t)site, 0) % KNOWN_SITES];
	struct search search = {call, false};

	if (!is_on_stack(call, __builtin_frame_address(0)))
		return false;
	if (site && site != call->site && *known == site)
		return true;
	_Unwind_Backtrace(look_at_frame, &search);
	if (!search.gone && site)
		*known = site;
	return !search.gone;
}
