/* A ring of chunks behind a mutex. */
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "gather/queue.h"

enum { WORTH_COPYING = 64 << 10 };

struct rp_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct rp_buf *ring;
	size_t depth, first, count;
	int wake_fd;
	bool ended;
};

struct rp_queue *
rp_queue_create(size_t depth, int wake_fd)
{
	struct rp_queue *queue = rp_alloc(1, sizeof(*queue));

	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	queue->ring = rp_alloc(depth, sizeof(*queue->ring));
	queue->depth = depth;
	queue->wake_fd = wake_fd;
	return queue;
}

void
rp_queue_destroy(struct rp_queue *queue)
{
	for (size_t i = 0; i < queue->depth; i++)
		rp_buf_free(&queue->ring[i]);
	free(queue->ring);
	free(queue);
}

static void
unlock_changed(struct rp_queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	if (queue->wake_fd >= 0)
		eventfd_write(queue->wake_fd, 1);
}

static void
swap(struct rp_buf *a, struct rp_buf *b)
{
	struct rp_buf kept = *a;

	*a = *b;
	*b = kept;
}

static struct rp_buf *
slot(struct rp_queue *queue, size_t place)
{
	return &queue->ring[(queue->first + place) % queue->depth];
}

/* Small chunks that are waiting in the queue are joined into a large one. */
static void
push(void *context, struct rp_buf *chunk)
{
	struct rp_queue *queue = context;

	if (!chunk->n)
		return;
	pthread_mutex_lock(&queue->lock);
	if (queue->count && chunk->n <= WORTH_COPYING &&
	    slot(queue, queue->count - 1)->n < RP_FULL_CHUNK) {
		rp_buf_add(slot(queue, queue->count - 1), rp_buf_str(chunk));
	} else {
		while (queue->count == queue->depth)
			pthread_cond_wait(&queue->changed, &queue->lock);
		swap(slot(queue, queue->count++), chunk);
	}
	unlock_changed(queue);
	chunk->n = 0;
}

static bool
pop(void *context, struct rp_buf *chunk)
{
	struct rp_queue *queue = context;

	chunk->n = 0;
	pthread_mutex_lock(&queue->lock);
	while (!queue->count && !queue->ended)
		pthread_cond_wait(&queue->changed, &queue->lock);
	if (queue->count) {
		swap(slot(queue, 0), chunk);
		queue->first++;
		queue->count--;
	}
	unlock_changed(queue);
	return chunk->n > 0;
}

struct rp_sink
rp_queue_sink(struct rp_queue *queue)
{
	return (struct rp_sink){push, queue};
}

struct rp_stream
rp_queue_stream(struct rp_queue *queue)
{
	return (struct rp_stream){pop, queue};
}

bool
rp_queue_can_push(struct rp_queue *queue)
{
	bool has;

	pthread_mutex_lock(&queue->lock);
	has = queue->count < queue->depth;
	pthread_mutex_unlock(&queue->lock);
	return has;
}

bool
rp_queue_can_pop(struct rp_queue *queue)
{
	bool has;

	pthread_mutex_lock(&queue->lock);
	has = queue->count || queue->ended;
	pthread_mutex_unlock(&queue->lock);
	return has;
}

void
rp_queue_end(struct rp_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->ended = true;
	unlock_changed(queue);
}
