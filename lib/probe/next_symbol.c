/* Finds the definitions that the probe's own symbols hide. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "probe/probe.h"

struct nth_library {
	size_t index;
	char *name;
};

static int
name_library(struct dl_phdr_info *info, size_t size, void *context)
{
	struct nth_library *wanted = context;

	(void)size;
	return wanted->index-- == 0 && (wanted->name = strdup(info->dlpi_name));
}

static bool
is_ours(const void *address)
{
	Dl_info theirs, ours;

	return dladdr(address, &theirs) && dladdr("any of the probe's data", &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* A plugin or a Python module may have loaded MPI for itself alone, where RTLD_NEXT does not look.
 */
void *
rp_next_symbol(const char *name)
{
	int saved = errno;
	void *found = dlsym(RTLD_NEXT, name);

	for (size_t index = 1; !found; index++) {
		struct nth_library library = {index, NULL};
		void *handle;

		if (!dl_iterate_phdr(name_library, &library))
			break;
		if ((handle = dlopen(library.name, RTLD_LAZY | RTLD_NOLOAD)) &&
		    (!(found = dlsym(handle, name)) || is_ours(found))) {
			found = NULL;
			dlclose(handle);
		}
		free(library.name);
	}
	if (!found)
		dlerror();
	errno = saved;
	return found;
}
