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
	int bell;
	bool ended;
};

struct rp_queue *
rp_queue_create(size_t depth, int bell)
{
	struct rp_queue *channel = rp_alloc(1, sizeof(*channel));

	pthread_mutex_init(&channel->lock, NULL);
	pthread_cond_init(&channel->changed, NULL);
	channel->ring = rp_alloc(depth, sizeof(*channel->ring));
	channel->depth = depth;
	channel->bell = bell;
	return channel;
}

void
rp_queue_destroy(struct rp_queue *channel)
{
	for (size_t i = 0; i < channel->depth; i++)
		rp_buf_free(&channel->ring[i]);
	free(channel->ring);
	free(channel);
}

static void
unlock_changed(struct rp_queue *channel)
{
	pthread_mutex_unlock(&channel->lock);
	pthread_cond_broadcast(&channel->changed);
	if (channel->bell >= 0)
		eventfd_write(channel->bell, 1);
}

static void
swap(struct rp_buf *a, struct rp_buf *b)
{
	struct rp_buf kept = *a;

	*a = *b;
	*b = kept;
}

static struct rp_buf *
slot(struct rp_queue *channel, size_t place)
{
	return &channel->ring[(channel->first + place) % channel->depth];
}

/* Small parcels that have to wait grow into a large one. */
static void
push(void *context, struct rp_buf *parcel)
{
	struct rp_queue *channel = context;

	if (!parcel->n)
		return;
	pthread_mutex_lock(&channel->lock);
	if (channel->count && parcel->n <= WORTH_COPYING &&
	    slot(channel, channel->count - 1)->n < RP_FULL_CHUNK) {
		rp_buf_add(slot(channel, channel->count - 1), rp_buf_str(parcel));
	} else {
		while (channel->count == channel->depth)
			pthread_cond_wait(&channel->changed, &channel->lock);
		swap(slot(channel, channel->count++), parcel);
	}
	unlock_changed(channel);
	parcel->n = 0;
}

static bool
pop(void *context, struct rp_buf *parcel)
{
	struct rp_queue *channel = context;

	parcel->n = 0;
	pthread_mutex_lock(&channel->lock);
	while (!channel->count && !channel->ended)
		pthread_cond_wait(&channel->changed, &channel->lock);
	if (channel->count) {
		swap(slot(channel, 0), parcel);
		channel->first++;
		channel->count--;
	}
	unlock_changed(channel);
	return parcel->n > 0;
}

struct rp_sink
rp_queue_sink(struct rp_queue *channel)
{
	return (struct rp_sink){push, channel};
}

struct rp_stream
rp_queue_stream(struct rp_queue *channel)
{
	return (struct rp_stream){pop, channel};
}

bool
rp_queue_has_room(struct rp_queue *channel)
{
	bool has;

	pthread_mutex_lock(&channel->lock);
	has = channel->count < channel->depth;
	pthread_mutex_unlock(&channel->lock);
	return has;
}

bool
rp_queue_has_news(struct rp_queue *channel)
{
	bool has;

	pthread_mutex_lock(&channel->lock);
	has = channel->count || channel->ended;
	pthread_mutex_unlock(&channel->lock);
	return has;
}

void
rp_queue_end(struct rp_queue *channel)
{
	pthread_mutex_lock(&channel->lock);
	channel->ended = true;
	unlock_changed(channel);
}
