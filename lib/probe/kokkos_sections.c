/* Keeps the names of Kokkos's sections, and makes them nest with regions. */
#include <stdlib.h>
#include <string.h>

#include "probe/kokkos_sections.h"
#include "probe/spans.h"

struct section {
	char *name; /* NULL once it is destroyed */
	uint32_t next_free;
};

struct open_frame {
	struct open_frame *outer, *inner;
	uint32_t section; /* or 0 for a region */
	char name[];
};

static struct {
	pthread_mutex_t lock;
	struct section *by_id; /* from 1 */
	uint32_t count, capacity, first_free;
} sections = {.lock = PTHREAD_MUTEX_INITIALIZER, .count = 1};

/* The frames from the thread's outermost open section inwards. Without sections there are none. */
static RP_THREAD_LOCAL struct open_frame *innermost;

static struct open_frame *
make_frame(const char *name, uint32_t section)
{
	struct open_frame *frame = name ? calloc(1, sizeof(*frame) + strlen(name) + 1) : NULL;

	if (frame) {
		frame->section = section;
		memcpy(frame->name, name, strlen(name) + 1);
	}
	return frame;
}

static void
link_frame(struct open_frame *frame)
{
	if (!frame)
		return;
	frame->outer = innermost;
	if (innermost)
		innermost->inner = frame;
	innermost = frame;
}

/* With FRAME NULL, ends the region that is outside all the listed frames. */
static void
end_frame(struct open_frame *frame)
{
	struct open_frame *cut = NULL;

	for (struct open_frame *open = innermost; open != frame; open = open->outer) {
		rp_span_leave(RP_MAP_REGION);
		cut = open;
	}
	rp_span_leave(RP_MAP_REGION);
	for (const struct open_frame *open = cut; open; open = open->inner)
		rp_span_enter(RP_MAP_REGION, open->name, NULL);
	if (!frame)
		return;
	if (frame->outer)
		frame->outer->inner = frame->inner;
	*(frame->inner ? &frame->inner->outer : &innermost) = frame->outer;
	free(frame);
}

static struct open_frame *
find_frame(uint32_t section)
{
	struct open_frame *frame = innermost;

	while (frame && frame->section != section)
		frame = frame->outer;
	return frame;
}

void
rp_region_push(const char *name)
{
	if (innermost)
		link_frame(make_frame(name ? name : "", 0));
	rp_span_enter(RP_MAP_REGION, name, NULL);
}

void
rp_region_pop(void)
{
	if (innermost)
		end_frame(find_frame(0));
	else
		rp_span_leave(RP_MAP_REGION);
}

/* The caller holds the lock. */
static uint32_t
take_id(void)
{
	uint32_t id = sections.first_free;
	struct section *grown;

	if (id) {
		sections.first_free = sections.by_id[id].next_free;
		return id;
	}
	if (sections.count >= sections.capacity) {
		if (!(grown =
		          reallocarray(sections.by_id, 2 * (size_t)sections.count, sizeof(*grown))))
			return 0;
		sections.by_id = grown;
		sections.capacity = 2 * sections.count;
	}
	return sections.count++;
}

uint32_t
rp_section_create(const char *name)
{
	char *copy = strdup(name ? name : "");
	uint32_t id;

	pthread_mutex_lock(&sections.lock);
	if ((id = copy ? take_id() : 0))
		sections.by_id[id].name = copy;
	else
		free(copy);
	pthread_mutex_unlock(&sections.lock);
	return id;
}

static char *
name_of(uint32_t id)
{
	return id && id < sections.count ? sections.by_id[id].name : NULL;
}

void
rp_section_destroy(uint32_t id)
{
	rp_section_stop(id);
	pthread_mutex_lock(&sections.lock);
	if (name_of(id)) {
		free(name_of(id));
		sections.by_id[id] = (struct section){NULL, sections.first_free};
		sections.first_free = id;
	}
	pthread_mutex_unlock(&sections.lock);
}

void
rp_section_start(uint32_t id)
{
	struct open_frame *frame;

	if (find_frame(id))
		return;
	pthread_mutex_lock(&sections.lock);
	frame = make_frame(name_of(id), id);
	pthread_mutex_unlock(&sections.lock);
	link_frame(frame);
	if (frame)
		rp_span_enter(RP_MAP_REGION, frame->name, NULL);
}

void
rp_section_stop(uint32_t id)
{
	struct open_frame *frame = id ? find_frame(id) : NULL;

	if (frame)
		end_frame(frame);
}
