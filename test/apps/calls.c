/* One of each family of MPI calls on two ranks, on a communicator that reverses them. */
#include <mpi.h>
#include <pthread.h>
#include <stddef.h>

static MPI_Comm reversed;
static int other, in[64], out[64];

static void
point_to_point(void)
{
	MPI_Request requests[2];

	MPI_Isend(out, 3, MPI_INT, other, 7, reversed, &requests[0]);
	MPI_Probe(other, 7, reversed, MPI_STATUS_IGNORE);
	MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	MPI_Send_init(out, 5, MPI_INT, other, 8, reversed, &requests[0]);
	MPI_Recv_init(in, 5, MPI_INT, other, 8, reversed, &requests[1]);
	for (int i = 0; i < 2; i++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
}

static void
collectives(void)
{
	int counts[] = {2, 2}, places[] = {0, 2};
	MPI_Request request;

	MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 6, MPI_INT, reversed);
	MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, reversed);
	MPI_Iallreduce(out, in, 7, MPI_INT, MPI_SUM, reversed, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void
windows_and_files(void)
{
	MPI_Win window;
	MPI_File file;
	int *base;

	MPI_Win_allocate(sizeof(in), sizeof(int), MPI_INFO_NULL, reversed, &base, &window);
	MPI_Win_fence(0, window);
	MPI_Put(out, 9, MPI_INT, other, 0, 9, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	MPI_File_open(reversed, "calls.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
	              &file);
	MPI_File_write_at_all(file, (MPI_Offset)other * 64, out, 11, MPI_INT, MPI_STATUS_IGNORE);
	MPI_File_close(&file);
}

static void *
talk(void *tag)
{
	int word = 0;

	for (int i = 0; i < 100; i++)
		MPI_Sendrecv_replace(&word, 1, MPI_INT, other, *(int *)tag, other, *(int *)tag,
		                     reversed, MPI_STATUS_IGNORE);
	return NULL;
}

int
main(int argc, char **argv)
{
	int provided, tags[] = {1, 2, 3};
	pthread_t threads[3];

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &other);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -other, &reversed);
	point_to_point();
	collectives();
	windows_and_files();
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, talk, &tags[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	MPI_Comm_free(&reversed);
	return MPI_Finalize();
}
