/* Starts more busy threads than there are processors, and waits for them. */
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

enum { THREADS = 30 };

static void *
task(void *unused)
{
	burn(0.008);
	usleep(50000);
	return unused;
}

int
main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, task, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
