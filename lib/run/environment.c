/* Finds the probe, and sets the variables that load it into a program. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "run/environment.h"
#include "shm/layout.h"

#define PROBE "librankpipe-probe.so"

char *
rp_installed_file(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL), *path;
	struct rp_str directory = rp_str(self ? self : "");

	directory.n -= rp_str_basename(directory).n;
	path = rp_format("%.*s%s", RP_FMT(directory), name);
	free(self);
	return path;
}

/* The loader splits LD_PRELOAD at spaces and colons. Frees PROBE. */
static char *
plain_alias(char *probe)
{
	int directory;

	*basename(probe) = '\0';
	if ((directory = open(probe, O_PATH | O_CLOEXEC)) < 0)
		rp_error("%s: %s", probe, strerror(errno));
	free(probe);
	return directory < 0 ? NULL : rp_format("/proc/%d/fd/%d/" PROBE, getpid(), directory);
}

char *
rp_find_probe(void)
{
	char *path = rp_installed_file("../lib/" PROBE), *probe = realpath(path, NULL);

	if (!probe)
		rp_error("%s: %s", path, strerror(errno));
	free(path);
	return probe && strpbrk(probe, " :") ? plain_alias(probe) : probe;
}

const char *
rp_take_program_path(const char *name)
{
	const char *path = getenv(RP_PROGRAM_VARIABLE);

	if (!path)
		return name;
	path = rp_format("%s", path);
	unsetenv(RP_PROGRAM_VARIABLE);
	return path;
}

static void
append_to_list(const char *variable, const char *item)
{
	const char *others = getenv(variable);
	char *list = others && *others ? rp_format("%s:%s", others, item) : rp_format("%s", item);

	setenv(variable, list, 1);
	free(list);
}

void
rp_preload_probe(const char *probe, const char *map_path)
{
	append_to_list("LD_PRELOAD", probe);
	setenv(RP_MAP_VARIABLE, map_path, 1);
	/* AddressSanitizer refuses to start behind a preloaded library. The probe passes on every
	 * call. */
	append_to_list("ASAN_OPTIONS", "verify_asan_link_order=0");
}
