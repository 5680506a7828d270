/*
 * Unwinding takes microseconds, so each thread remembers where on its stack the return addresses of
 * a path were. If those words still hold them, it is the same path.
 */
#include <errno.h>
#include <link.h>
#include <unwind.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "probe/call_path.h"

enum { DEEPEST = 256, BUCKET_BITS = 9, BUCKETS = 1 << BUCKET_BITS, MOST_MODULES = 256 };

/* Recursion makes new paths without end. Past these limits, a new one is only its site. */
enum { LONGEST_CHAIN = 256, MOST_CACHE_BYTES = 4 << 20, MOST_FRAMES = 1 << 15 };

#ifdef __x86_64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

struct slot {
	const uint64_t *at;
	uint64_t address;
};

struct known_path {
	struct known_path *next;
	const void *site, *frame;
	rp_ref innermost;
	uint32_t count;
	struct slot slots[]; /* innermost first, and then one that never matches */
};

struct cache {
	struct known_path *buckets[BUCKETS];
	size_t bytes;

	/* While a path is unwound. The program's stack may be small. */
	uint64_t site;
	const uint64_t *callee_frame;
	bool is_whole;
	uint32_t count;
	struct slot slots[DEEPEST];
};

static RP_THREAD_LOCAL struct cache *cache;
static pthread_key_t cache_key;
static bool has_cache_key;

/* Under the lock. */
static rp_ref outermost_frames, modules[MOST_MODULES];
static _Atomic size_t frame_count;

/* The linker's names for the probe's first byte and for the end of its code. */
extern const char probe_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden"))),
    probe_end[] __asm__("__etext") __attribute__((visibility("hidden")));

/* dladdr would also search the module's symbols, which takes long in a large one. */
struct search {
	uint64_t address, start;
	const char *name;
};

static int
try_module(struct dl_phdr_info *info, size_t size, void *context)
{
	struct search *search = context;
	uint64_t start = UINT64_MAX;

	(void)size;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		uint64_t address = info->dlpi_addr + part->p_vaddr;

		if (part->p_type != PT_LOAD)
			continue;
		start = RP_MIN(start, address - part->p_offset);
		if (search->address - address < part->p_memsz)
			*search = (struct search){search->address, start, info->dlpi_name};
	}
	return search->name != NULL;
}

static rp_ref
module_named(const char *name)
{
	size_t i = 0;

	while (i < MOST_MODULES - 1 && modules[i] && strcmp(rp_probe_at(modules[i]), name) != 0)
		i++;
	return modules[i] && i < MOST_MODULES - 1 ? modules[i] : (modules[i] = rp_probe_copy(name));
}

rp_ref
rp_module_at(uint64_t address, uint32_t *offset)
{
	struct search search = {.address = address};
	char *path = NULL;
	rp_ref module;

	*offset = 0;
	if (!address || !dl_iterate_phdr(try_module, &search))
		return 0;
	if (*search.name != '/')
		path = realpath(*search.name ? search.name : "/proc/self/exe", NULL);
	rp_probe_lock();
	module = module_named(path ? path : search.name);
	rp_probe_unlock();
	free(path);
	*offset = (uint32_t)(address - search.start);
	return module;
}

static struct rp_map_frame *
frame_at(rp_ref ref)
{
	return rp_probe_at(ref);
}

/* Threads that race here may each add the frame, which is harmless. */
static rp_ref
frame_under(rp_ref caller, uint64_t address)
{
	rp_ref *first = caller ? &frame_at(caller)->first_callee : &outermost_frames, ref;
	struct rp_map_frame frame = {.address = address, .caller = caller};

	for (ref = __atomic_load_n(first, __ATOMIC_ACQUIRE); ref; ref = frame_at(ref)->next)
		if (frame_at(ref)->address == address)
			return ref;
	frame.module = rp_module_at(address, &frame.offset);
	rp_probe_lock();
	if ((ref = rp_probe_alloc(sizeof(frame)))) {
		frame.next = *first;
		*frame_at(ref) = frame;
		__atomic_store_n(first, ref, __ATOMIC_RELEASE);
		frame_count++;
	}
	rp_probe_unlock();
	return ref;
}

static rp_ref
add_frames(const struct slot *slots, size_t count, bool is_whole)
{
	rp_ref ref = is_whole ? 0 : frame_under(0, 0);

	while (count && (ref = frame_under(ref, slots[--count].address)))
		continue;
	return ref;
}

/* On x86-64 the return address is the last word of the callee's frame; elsewhere it is in it. */
static _Unwind_Reason_Code
note_slot(struct _Unwind_Context *context, void *argument)
{
	struct cache *self = argument;
	uint64_t address = _Unwind_GetIP(context);
	const uint64_t *at = (const uint64_t *)_Unwind_GetCFA(context);
	const uint64_t *low = IS_X86_64 ? at - 1 : self->callee_frame;

	self->callee_frame = at;
	if ((self->is_whole = !address))
		return _URC_END_OF_STACK;
	if (!self->count &&
	    (self->site ? address != self->site
	                : address > (uint64_t)probe_start && address <= (uint64_t)probe_end))
		return _URC_NO_REASON;
	while (low && at > low && self->count < DEEPEST)
		if (*--at == address) {
			self->slots[self->count++] = (struct slot){at, address};
			return _URC_NO_REASON;
		}
	return _URC_END_OF_STACK;
}

static void
free_cache(void *unused)
{
	(void)unused;
	for (size_t i = 0; cache && i < BUCKETS; i++)
		for (struct known_path *path = cache->buckets[i], *next; path; path = next) {
			next = path->next;
			free(path);
		}
	free(cache);
	cache = NULL;
}

static void
make_cache_key(void)
{
	has_cache_key = pthread_key_create(&cache_key, free_cache) == 0;
}

static bool
make_cache(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_cache_key);
	if ((cache = calloc(1, sizeof(*cache))) && has_cache_key)
		pthread_setspecific(cache_key, cache);
	return cache != NULL;
}

static inline struct known_path **
bucket_of(const void *site, const void *frame)
{
	return &cache->buckets[(uint32_t)((uintptr_t)site + (uintptr_t)frame) * 0x9e3779b1U >>
	                       (32 - BUCKET_BITS)];
}

static rp_ref
site_alone(const void *site)
{
	return add_frames(&(struct slot){NULL, (uint64_t)site}, site != NULL, false);
}

static rp_ref
unwind(const void *site, const void *frame)
{
	static const uint64_t zero;
	struct known_path *path, **bucket = bucket_of(site, frame);
	size_t size;

	cache->site = (uint64_t)site;
	cache->callee_frame = NULL;
	cache->count = 0;
	_Unwind_Backtrace(note_slot, cache);
	size = sizeof(*path) + (cache->count + 1) * sizeof(struct slot);
	if (!(path = malloc(size)))
		return site_alone(site);
	*path = (struct known_path){*bucket, site, frame,
	                            cache->count
	                                ? add_frames(cache->slots, cache->count, cache->is_whole)
	                                : site_alone(site),
	                            cache->count};
	memcpy(path->slots, cache->slots, cache->count * sizeof(struct slot));
	path->slots[path->count] = (struct slot){&zero, 1};
	cache->bytes += size;
	*bucket = path;
	return path->innermost;
}

static __attribute__((noinline)) rp_ref
learn_path(const void *site, const void *frame, size_t chain)
{
	int saved = errno;
	bool has_room = (cache || make_cache()) && chain < LONGEST_CHAIN &&
	                cache->bytes < MOST_CACHE_BYTES && frame_count < MOST_FRAMES;
	rp_ref ref = has_room ? unwind(site, frame) : site_alone(site);

	errno = saved;
	return ref;
}

/* Inner words first: an outer one may be on a stack that is gone, if the program switches stacks.
 */
static inline bool
is_on_stack(const struct known_path *path)
{
	const struct slot *slot = path->slots;

#pragma GCC unroll 4
	while (*slot->at == slot->address)
		slot++;
	return slot == path->slots + path->count;
}

rp_ref
rp_call_path(const void *site, const void *frame)
{
	size_t chain = 0;

	for (const struct known_path *path = cache ? *bucket_of(site, frame) : NULL; path;
	     path = path->next, chain++)
		if (path->site == site && path->frame == frame && is_on_stack(path))
			return path->innermost;
	return learn_path(site, frame, chain);
}
