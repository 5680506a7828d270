/* hazards MODE [N]: correct programs that a probe could easily hang, kill or slow down. */
#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/region.h>

#define WORLD MPI_COMM_WORLD

static int rank, n;
static atomic_bool cancelled;

static void *
enter_region(void *unused)
{
	while (!cancelled)
		continue;
	rp_region_begin("cancelled");
	pause();
	return unused;
}

/* The request to cancel is pending while the probe makes room for the new thread. */
static void
cancel(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, enter_region, NULL);
	pthread_cancel(thread);
	cancelled = 1;
	pthread_join(thread, NULL);
	MPI_Barrier(WORLD);
}

/* MPICH moves a collective write on only when it is waited for, and rank 1 needs rank 0's part. */
static void
file(void)
{
	int data[64] = {0}, word = 0;
	MPI_Request requests[2];
	MPI_Datatype interleaved;
	MPI_Status statuses[2];
	MPI_File file;

	MPI_Type_vector(64, 1, 2, MPI_INT, &interleaved);
	MPI_Type_commit(&interleaved);
	MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	MPI_File_set_view(file, rank * sizeof(int), MPI_INT, interleaved, "native", MPI_INFO_NULL);
	MPI_File_iwrite_all(file, data, 64, MPI_INT, &requests[0]);
	if (rank == 0) {
		MPI_Irecv(&word, 1, MPI_INT, 1, 0, WORLD, &requests[1]);
		MPI_Waitall(2, requests, statuses);
	} else {
		MPI_Wait(requests, statuses);
		MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
	}
	MPI_File_close(&file);
	MPI_Type_free(&interleaved);
}

static void
name_regions(int count)
{
	char name[32];

	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "step %d", i);
		rp_region_begin(name);
		rp_region_end();
	}
}

/* After N different regions, MPI needs shared memory of its own. */
static void
window(void)
{
	enum { SIZE = 4 << 20 };
	MPI_Win window;
	char *memory;

	name_regions(n);
	MPI_Barrier(WORLD);
	MPI_Win_allocate_shared(SIZE, 1, MPI_INFO_NULL, WORLD, &memory, &window);
	memset(memory, 1, SIZE);
	MPI_Win_free(&window);
}

/* Keeps N requests outstanding. */
static void
post_all(int tags, int *words, MPI_Request *requests)
{
	for (int i = 0; i < n; i++)
		MPI_Irecv(&words[i], 1, MPI_INT, rank, i % tags, WORLD, &requests[i]);
	for (int i = 0; i < n; i++)
		MPI_Send(&i, 1, MPI_INT, rank, i % tags, WORLD);
}

static void
requests(void)
{
	MPI_Request *requests = calloc(n, sizeof(MPI_Request));
	int *words = calloc(n, sizeof(*words));

	post_all(1, words, requests);
	MPI_Waitall(n, requests, MPI_STATUSES_IGNORE);
	free(requests);
	free(words);
}

static void *
exchange_with_self(void *argument)
{
	int tag = *(int *)argument, got[2];
	MPI_Request requests[4];

	for (int i = 0; i < n; i++) {
		MPI_Irecv(&got[0], 1, MPI_INT, i % 7 ? rank : MPI_ANY_SOURCE, tag, WORLD,
		          &requests[0]);
		MPI_Irecv(&got[1], 1, MPI_INT, rank, tag, WORLD, &requests[1]);
		MPI_Issend(&tag, 1, MPI_INT, rank, tag, WORLD, &requests[2]);
		MPI_Isend(&tag, 1, MPI_INT, rank, tag, WORLD, &requests[3]);
		MPI_Wait(&requests[i % 4], MPI_STATUS_IGNORE);
		MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	}
	return NULL;
}

/* MPI gives each thread the handles that the others have just been done with. */
static void
threads(void)
{
	int tags[] = {0, 1, 2};
	pthread_t ids[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&ids[i], NULL, exchange_with_self, &tags[i]);
	for (int i = 0; i < 3; i++)
		pthread_join(ids[i], NULL);
}

/* Lowers the limit on memory, and takes all that is left as a list of blocks. */
static void **
take_all_memory(void)
{
	struct rlimit limit;
	void **blocks = NULL, **block;

	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = 1;
	setrlimit(RLIMIT_DATA, &limit);
	for (size_t size = 1 << 20; size >= sizeof(*block); size /= 2)
		for (; (block = malloc(size)); blocks = block)
			*block = blocks;
	return blocks;
}

static void
give_back(void **blocks)
{
	struct rlimit limit;

	getrlimit(RLIMIT_DATA, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_DATA, &limit);
	for (void **next; blocks; blocks = next) {
		next = *blocks;
		free(blocks);
	}
}

/* Calls that need no memory of MPI are made while malloc fails. */
static void
memory(void)
{
	enum { BATCH = 40 };
	MPI_Request *requests = calloc(n, sizeof(MPI_Request));
	int *words = calloc(n, sizeof(*words));
	void **blocks;

	post_all(n, words, requests);
	blocks = take_all_memory();
	name_regions(n);
	for (int i = 0; i < n; i += BATCH)
		MPI_Waitall(BATCH, requests + i, MPI_STATUSES_IGNORE);
	MPI_Barrier(MPI_COMM_SELF);
	give_back(blocks);
	if (words[n - 1] != n - 1)
		abort();
	free(requests);
	free(words);
}

static int
say_goodbye(MPI_Comm comm, int key, void *value, void *state)
{
	(void)comm, (void)key, (void)value, (void)state;
	usleep(n * 1000);
	return MPI_Send(&rank, 1, MPI_INT, 1, 0, WORLD);
}

/* Rank 0 sends from within MPI_Finalize, after N milliseconds. */
static void
callback(void)
{
	int key, word;

	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
	if (rank == 0)
		MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	else
		MPI_Recv(&word, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Its own pages, and those of the probe's file. */
static long
kilobytes(void)
{
	const char *mapping = getenv("RANKPIPE_MAPPING");
	FILE *status = fopen("/proc/self/status", "r");
	struct stat st = {0};
	char line[256];
	long own = 0;

	while (fgets(line, sizeof(line), status))
		if (strncmp(line, "RssAnon:", 8) == 0)
			own = atol(line + 8);
	fclose(status);
	if (mapping)
		stat(mapping, &st);
	return own + st.st_size / 1024;
}

/* Prints how many kilobytes the last nine tenths of N freed communicators have left. */
static void
communicators(void)
{
	long before = 0;

	for (int i = 0; i < n; i++) {
		MPI_Comm parent, child;

		before = i == n / 10 ? kilobytes() : before;
		MPI_Comm_dup(WORLD, &parent);
		MPI_Comm_split(parent, 0, 0, &child);
		MPI_Comm_free(&child);
		MPI_Comm_free(&parent);
	}
	printf("%ld\n", kilobytes() - before);
}

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"cancel", cancel},     {"threads", threads},
	             {"callback", callback}, {"file", file},
	             {"window", window},     {"requests", requests},
	             {"memory", memory},     {"communicators", communicators}};
	int provided;

	MPI_Init_thread(&argc, &argv,
	                argc > 1 && strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE
	                                                            : MPI_THREAD_FUNNELED,
	                &provided);
	MPI_Comm_rank(WORLD, &rank);
	n = argc > 2 ? atoi(argv[2]) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (strcmp(argv[1], modes[i].name) == 0) {
			modes[i].run();
			return MPI_Finalize();
		}
	return 2;
}
