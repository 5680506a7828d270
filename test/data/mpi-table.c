/* Prints what the table of MPI calls says of each argument: "MPI_Send 6 MPI_Comm". */
#include <stdio.h>

#include "record/mpi_calls.h"

static void
expect(const struct rp_mpi_call *call, int at, int further, const char *type)
{
	if (at)
		printf("%s %d %s\n", call->name, at + further, type);
}

static void
expect_data(const struct rp_mpi_call *call)
{
	bool by_array = call->spread == RP_BY_ARRAY || call->spread == RP_BY_ARRAY_OF_TYPES;
	const char *type = call->spread == RP_BY_ARRAY_OF_TYPES ? "MPI_Datatype*" : "MPI_Datatype";

	expect(call, call->count, 0, by_array ? "number*" : "number");
	expect(call, call->count, 1 + (by_array ? call->type_gap : 0), type);
	expect(call, call->in_place, 0,
	       by_array || call->spread == RP_OWN_ENTRY ? "number*" : "number");
	expect(call, call->in_place, 1 + call->type_gap, type);
	expect(call, call->single, 0, "MPI_Datatype");
	expect(call, call->buffer, 0, "void*");
	expect(call, call->op, 0, "MPI_Op");
}

static void
expect_objects(const struct rp_mpi_call *call)
{
	static const char *const made[] = {"MPI_Comm*", "MPI_Win*", "MPI_File*"};

	expect(call, call->comm, 0, call->frees ? "MPI_Comm*" : "MPI_Comm");
	expect(call, call->window, 0, call->frees ? "MPI_Win*" : "MPI_Win");
	expect(call, call->file, 0, call->frees ? "MPI_File*" : "MPI_File");
	expect(call, call->made, 0, made[call->makes]);
	expect(call, call->group, 0, "MPI_Group");
	expect(call, call->session, 0, "MPI_Session*");
	expect(call, call->leader, 1, "MPI_Comm");
	expect(call, call->label, 0, "char*");
	expect(call, call->request, 0,
	       call->act == RP_PEEKS && call->request == 1 ? "MPI_Request" : "MPI_Request*");
}

int
main(void)
{
	for (const struct rp_mpi_call *call = rp_mpi_calls; call < rp_mpi_calls + rp_mpi_call_count;
	     call++) {
		expect_data(call);
		expect_objects(call);
		expect(call, call->peer, 0, "number");
		expect(call, call->tag, 0, "number");
		expect(call, call->root, 0, "number");
		expect(call, call->source, 0, "number");
		expect(call, call->source, 1, "number");
		expect(call, call->status, 0, "MPI_Status*");
		expect(call, call->statuses, 0, "MPI_Status*");
		expect(call, call->flag, 0, "number*");
		expect(call, call->index, 0, "number*");
	}
	return 0;
}
