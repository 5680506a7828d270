/* The callbacks of Kokkos Tools, and those behind <rankpipe/region.h>. */
#include <ctype.h>
#include <stdio.h>

#include "probe/kokkos_memory.h"
#include "probe/kokkos_sections.h"
#include "probe/spans.h"
#include "shm/death.h"

/* Kokkos passes this by value. */
struct space {
	char name[64];
};

#define CALLBACK(name, ...)                                                                        \
	RP_EXPORT void name(__VA_ARGS__);                                                          \
	void name(__VA_ARGS__)

#define UNUSED __attribute__((unused))

/* Kernels and copies. */
static RP_THREAD_LOCAL int kernels_open;

#define KERNEL(name, type)                                                                         \
	CALLBACK(kokkosp_begin_##name, const char *label, uint32_t device UNUSED, uint64_t *id)    \
	{                                                                                          \
		*id = 0;                                                                           \
		kernels_open++;                                                                    \
		rp_span_enter(type, label, NULL);                                                  \
	}                                                                                          \
	CALLBACK(kokkosp_end_##name, uint64_t id UNUSED)                                           \
	{                                                                                          \
		kernels_open--;                                                                    \
		rp_span_leave(type);                                                               \
	}

KERNEL(parallel_for, RP_MAP_FOR)
KERNEL(parallel_reduce, RP_MAP_REDUCE)
KERNEL(parallel_scan, RP_MAP_SCAN)

/*
 * On a GPU a kernel's time passes in the fence that follows its launch. So the fences that Kokkos
 * makes for a tool, and those inside a kernel or a copy, are no frames.
 */
CALLBACK(kokkosp_begin_fence, const char *label, uint32_t device UNUSED, uint64_t *id)
{
	*id = kernels_open <= 0 && !rp_str_starts(rp_str(label), "Kokkos::Tools::");
	if (*id)
		rp_span_enter(RP_MAP_FENCE, label, NULL);
}

CALLBACK(kokkosp_end_fence, uint64_t id)
{
	if (id)
		rp_span_leave(RP_MAP_FENCE);
}

/* The first of the settings says whether Kokkos is to fence around each kernel. */
CALLBACK(kokkosp_request_tool_settings, uint32_t count UNUSED, bool *global_fencing)
{
	if (rp_probe_map && rp_probe_map->no_fences)
		*global_fencing = false;
}

CALLBACK(kokkosp_init_library, int order UNUSED, uint64_t version UNUSED, uint32_t count UNUSED,
         void *devices UNUSED)
{
	rp_probe_allow_standalone();
	if (rp_probe_attach())
		rp_map_death(rp_probe_map)->kokkos_connected = true;
}

CALLBACK(kokkosp_finalize_library, void)
{
	rp_probe_end_standalone();
}

CALLBACK(kokkosp_push_profile_region, const char *name)
{
	rp_region_push(name);
}

CALLBACK(kokkosp_pop_profile_region, void)
{
	rp_region_pop();
}

CALLBACK(kokkosp_create_profile_section, const char *name, uint32_t *id)
{
	*id = rp_section_create(name);
}

CALLBACK(kokkosp_start_profile_section, uint32_t id)
{
	rp_section_start(id);
}

CALLBACK(kokkosp_stop_profile_section, uint32_t id)
{
	rp_section_stop(id);
}

CALLBACK(kokkosp_destroy_profile_section, uint32_t id)
{
	rp_section_destroy(id);
}

CALLBACK(rp_probe_region_begin, const char *name)
{
	rp_region_push(name);
}

CALLBACK(rp_probe_region_end, void)
{
	rp_region_pop();
}

CALLBACK(kokkosp_allocate_data, struct space space, const char *label, const void *address,
         uint64_t bytes)
{
	rp_memory_allocate(space.name, label, address, bytes);
}

CALLBACK(kokkosp_deallocate_data, struct space space, const char *label UNUSED, const void *address,
         uint64_t bytes UNUSED)
{
	rp_memory_free(space.name, address);
}

static void
capitalise(struct space *space)
{
	for (size_t i = 0; i < sizeof(space->name) && space->name[i]; i++)
		space->name[i] = (char)toupper((unsigned char)space->name[i]);
}

/* Named as space-time-stack does, destination first on both sides. */
CALLBACK(kokkosp_begin_deep_copy, struct space to, const char *to_label,
         const void *to_address UNUSED, struct space from, const char *from_label,
         const void *from_address UNUSED, uint64_t bytes UNUSED)
{
	char name[1024];

	capitalise(&to);
	capitalise(&from);
	snprintf(name, sizeof(name), "\"%.400s\"=\"%.400s\" (%.64s->%.64s)", to_label, from_label,
	         to.name, from.name);
	kernels_open++;
	rp_span_enter(RP_MAP_COPY, name, NULL);
}

CALLBACK(kokkosp_end_deep_copy, void)
{
	kernels_open--;
	rp_span_leave(RP_MAP_COPY);
}
