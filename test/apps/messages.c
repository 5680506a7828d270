/* Each way to send and receive, around a ring. A message's tag tells the way, and is its size. */
#include <mpi.h>

enum { MANY = 40 };

static MPI_Comm ring;
static int left, right;
static char in[MANY][64], out[64];

static void
send(int tag)
{
	MPI_Send(out, tag, MPI_BYTE, right, tag, ring);
}

static void
post(MPI_Request *requests, int count, int tag)
{
	for (int i = 0; i < count; i++)
		MPI_Irecv(in[i], 64, MPI_BYTE, i % 2 ? left : MPI_ANY_SOURCE, tag, ring,
		          &requests[i]);
	for (int i = 0; i < count; i++)
		send(tag);
}

static void
waits(void)
{
	MPI_Request requests[MANY];
	MPI_Status statuses[MANY];
	int indices[MANY], count;

	post(requests, 1, 1);
	MPI_Wait(requests, statuses);
	post(requests, MANY, 2);
	MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
	post(requests, MANY, 3);
	for (int i = 0; i < MANY; i++)
		MPI_Waitany(MANY, requests, indices, MPI_STATUS_IGNORE);
	post(requests, MANY, 4);
	for (int done = 0; done < MANY; done += count)
		MPI_Waitsome(MANY, requests, &count, indices, MPI_STATUSES_IGNORE);
}

static void
tests(void)
{
	MPI_Request requests[2];
	MPI_Status statuses[2];
	int indices[2], flag = 0;

	for (post(requests, 1, 5); !flag;)
		MPI_Test(requests, &flag, MPI_STATUS_IGNORE);
	for (post(requests, 2, 6), flag = 0; !flag;)
		MPI_Testall(2, requests, &flag, statuses);
	post(requests, 2, 7);
	for (int done = 0; done < 2; done += flag)
		MPI_Testany(2, requests, indices, &flag, MPI_STATUS_IGNORE);
	post(requests, 2, 8);
	for (int done = 0; done < 2; done += flag)
		MPI_Testsome(2, requests, &flag, indices, statuses);
}

static void
others(void)
{
	MPI_Request requests[2];
	MPI_Message message;

	MPI_Sendrecv(out, 9, MPI_BYTE, right, 9, in, 64, MPI_BYTE, left, MPI_ANY_TAG, ring,
	             MPI_STATUS_IGNORE);
	MPI_Sendrecv_replace(in, 10, MPI_BYTE, right, 10, left, 10, ring, MPI_STATUS_IGNORE);
	MPI_Isend(out, 11, MPI_BYTE, right, 11, ring, requests);
	MPI_Mprobe(left, 11, ring, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(in, 64, MPI_BYTE, &message, MPI_STATUS_IGNORE);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
	MPI_Send_init(out, 12, MPI_BYTE, right, 12, ring, &requests[0]);
	MPI_Recv_init(in, 64, MPI_BYTE, left, 12, ring, &requests[1]);
	for (int i = 0; i < 2; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Isend(out, 13, MPI_BYTE, right, 13, ring, requests);
	MPI_Recv(in, 64, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, ring, MPI_STATUS_IGNORE);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void
no_messages(void)
{
	MPI_Request request;

	MPI_Irecv(in, 64, MPI_BYTE, left, 14, ring, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Sendrecv_replace(in, 15, MPI_BYTE, MPI_PROC_NULL, 15, MPI_PROC_NULL, 15, ring,
	                     MPI_STATUS_IGNORE);
}

int
main(int argc, char **argv)
{
	int rank, size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring);
	MPI_Comm_rank(ring, &rank);
	MPI_Comm_size(ring, &size);
	left = (rank + size - 1) % size;
	right = (rank + 1) % size;
	waits();
	tests();
	others();
	no_messages();
	MPI_Bcast(out, 4, MPI_BYTE, 0, ring);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
