/* Sharing work among cores, with results that arrive in a fixed order. */
#ifndef BASE_PARALLEL_H
#define BASE_PARALLEL_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum { RP_MAX_THREADS = 256 };

/* The cores in the affinity mask, up to the number that one stream can keep busy. */
int rp_default_threads(void);

/* Starts a thread. On failure, prints an error and exits. */
void rp_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

/* Lets threads do one step in the order of their turns: 0, 1, 2, ... */
struct rp_turns {
	pthread_mutex_t lock;
	pthread_cond_t moved;
	_Atomic uint64_t now;
};

#define RP_TURNS_INIT ((struct rp_turns){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0})

/* Returns once all earlier turns have ended. May be repeated during the turn. */
void rp_turn_await(struct rp_turns *turns, uint64_t turn);
void rp_turn_end(struct rp_turns *turns);

/*
 * Calls RUN for each task from 0 to COUNT - 1, started in that order on up to THREADS threads.
 * WORKER is below THREADS, and two calls with the same WORKER never run at once.
 */
void rp_parallel_for(int threads, size_t count, void (*run)(void *context, size_t task, int worker),
                     void *context);

#endif
