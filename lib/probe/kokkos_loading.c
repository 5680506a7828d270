/*
 * Has Kokkos load the probe as its tool. No setting of the environment suits every version: Kokkos
 * 3.6 and older read only KOKKOS_PROFILE_LIBRARY, later ones warn of that, and they abort if a
 * script sets one of the two variables and the other differs. So the probe answers Kokkos's getenv
 * instead.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "probe/probe.h"
#include "shm/death.h"

#define OLD_NAME "KOKKOS_PROFILE_LIBRARY"
#define NEW_NAME "KOKKOS_TOOLS_LIBS"

struct search {
	const char *literal, *wanted;
	bool found;
};

static int
search_segment(struct dl_phdr_info *module, size_t size, void *context)
{
	struct search *search = context;

	(void)size;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		const char *start = (const char *)(module->dlpi_addr + segment->p_vaddr),
		           *end = start + segment->p_memsz;

		if (segment->p_type != PT_LOAD || search->literal < start || search->literal >= end)
			continue;
		search->found = rp_str_find(rp_str_between(search->literal, end), search->wanted) ||
		                rp_str_find(rp_str_between(start, search->literal), search->wanted);
		return true;
	}
	return false;
}

/* Whether the program or library that has the string LITERAL also has WANTED. */
static bool
stands_beside(const char *literal, const char *wanted)
{
	struct search search = {literal, wanted, false};

	dl_iterate_phdr(search_segment, &search);
	return search.found;
}

/* A tool that the user has chosen stays. A Kokkos that cannot load tools would warn of ours. */
static const char *
offer_probe(const char *name)
{
	bool is_old_name = strcmp(name, OLD_NAME) == 0;
	Dl_info probe;

	if (!secure_getenv(RP_MAP_VARIABLE) || (is_old_name && stands_beside(name, NEW_NAME)) ||
	    !stands_beside(name, "kokkosp_") || !rp_probe_attach())
		return NULL;
	rp_map_death(rp_probe_map)->kokkos_started = true;
	if (secure_getenv(name) || (!is_old_name && secure_getenv(OLD_NAME)))
		return NULL;
	return dladdr(&rp_probe_map, &probe) ? probe.dli_fname : NULL;
}

/* secure_getenv differs only in setuid programs, where nothing is preloaded. */
RP_EXPORT char *
getenv(const char *name)
{
	const char *probe =
	    *name == 'K' && (strcmp(name, OLD_NAME) == 0 || strcmp(name, NEW_NAME) == 0)
	        ? offer_probe(name)
	        : NULL;

	return probe ? (char *)(uintptr_t)probe : secure_getenv(name);
}
