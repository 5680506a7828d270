/* Calls its tool as Kokkos 4 does on a GPU, where a kernel's time passes in the next fence. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TOOL_FENCE "Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence"

static void (*init)(int, uint64_t, uint32_t, void *), (*request_settings)(uint32_t, bool *);
static void (*begin_fence)(const char *, uint32_t, uint64_t *), (*end_fence)(uint64_t);
static void (*begin_for)(const char *, uint32_t, uint64_t *), (*end_for)(uint64_t);
static bool settings[256] = {true}; /* the first asks for fences */
static useconds_t queued;

static void
fence(const char *name)
{
	uint64_t id;

	begin_fence(name, 0, &id);
	usleep(queued);
	queued = 0;
	end_fence(id);
}

static void
kernel(const char *name, useconds_t duration)
{
	uint64_t id;

	if (settings[0])
		fence(TOOL_FENCE);
	begin_for(name, 0, &id);
	queued += duration;
	if (settings[0])
		fence(TOOL_FENCE);
	end_for(id);
}

int
main(void)
{
	void *tool = dlopen(getenv("KOKKOS_TOOLS_LIBS"), RTLD_NOW);

	*(void **)&init = dlsym(tool, "kokkosp_init_library");
	*(void **)&request_settings = dlsym(tool, "kokkosp_request_tool_settings");
	*(void **)&begin_fence = dlsym(tool, "kokkosp_begin_fence");
	*(void **)&end_fence = dlsym(tool, "kokkosp_end_fence");
	*(void **)&begin_for = dlsym(tool, "kokkosp_begin_parallel_for");
	*(void **)&end_for = dlsym(tool, "kokkosp_end_parallel_for");
	if (getenv("KOKKOS_PROFILE_LIBRARY"))
		puts("KOKKOS_PROFILE_LIBRARY is deprecated");
	init(0, 20211015, 0, NULL);
	request_settings(1, settings);
	kernel("big", 100000);
	fence("the user's");
	return 0;
}
