/* Tells from a frame what its time is spent on. */
#include "profile/activities.h"
#include "calltree/frame_names.h"
#include "calltree/function_frames.h"
#include "record/mpi_calls.h"

enum rp_activity
rp_activity_of(struct rp_frame frame, enum rp_activity caller)
{
	enum rp_frame_class class;

	if (caller != RP_COMPUTING)
		return caller;
	if (rp_frame_is_mpi(frame))
		return rp_mpi_call_is_io(rp_mpi_call_find(frame.name)) ? RP_IN_FILE_IO : RP_IN_MPI;
	class = rp_frame_class_of(frame);
	return class == RP_FRAME_FILE_IO   ? RP_IN_FILE_IO
	       : class == RP_FRAME_WAITING ? RP_OTHER_WAITING
	                                   : RP_COMPUTING;
}
