/*
 * A library that a site preloads. It starts each rank of an MPI program again under trace-run, and
 * leaves all other processes alone. It runs before even the C library's constructor, so getenv does
 * not work yet.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/launcher.h"
#include "base/procfs.h"
#include "shm/layout.h"

#define SWITCH "RANKPIPE_AUTORUN"

/* The loader leaves this null unless the program is linked with MPI. */
__attribute__((weak, visibility("default"))) int PMPI_Init(int *argc, char ***argv);

__attribute__((visibility("default"))) const char *__asan_default_options(void);

/* AddressSanitizer would refuse to start behind a preloaded library. */
const char *
__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

/* A debugger or Valgrind would lose the program if it were started again. */
static bool
is_being_debugged(struct rp_str environment)
{
	struct rp_str preloads = rp_environment_get(environment, "LD_PRELOAD");
	struct rp_proc_status status;

	return (preloads.n && rp_str_find(preloads, "vgpreload")) ||
	       (rp_proc_status(&status, getpid()) && status.tracer);
}

static bool
is_unmeasured_rank(struct rp_str environment)
{
	return rp_launch_parse(environment).rank >= 0 &&
	       !rp_environment_get(environment, RP_MAP_VARIABLE).n &&
	       !rp_str_is(rp_environment_get(environment, SWITCH), "0") &&
	       !is_being_debugged(environment);
}

/* malloc is avoided here: a program's own allocator would start up without its variables. */
static bool
needs_trace_run(char **envp)
{
	size_t size = 0;
	char *text, *end;
	bool result;

	for (char **entry = envp; *entry; entry++)
		size += strlen(*entry) + 1;
	text = end = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (text == MAP_FAILED)
		return false;
	for (char **entry = envp; *entry; entry++)
		end = stpcpy(end, *entry) + 1;
	result = is_unmeasured_rank((struct rp_str){text, size});
	munmap(text, size);
	return result;
}

static bool
is_this_program(const char *path)
{
	struct stat named, running;

	return strchr(path, '/') && stat(path, &named) == 0 &&
	       stat("/proc/self/exe", &running) == 0 && named.st_dev == running.st_dev &&
	       named.st_ino == running.st_ino;
}

/* The path by which this program can be started again, given its NAME in argv; or NULL. */
static const char *
find_program(const char *name)
{
	const char *started_as = (const char *)getauxval(AT_EXECFN);

	if (is_this_program(name))
		return name;
	return started_as && rp_str_is(rp_str_basename(rp_str(started_as)), name) &&
	               is_this_program(started_as)
	           ? started_as
	           : NULL;
}

static char *
find_trace_run(void)
{
	Dl_info library = {.dli_fname = ""};
	struct rp_str directory;

	dladdr(SWITCH, &library);
	directory = rp_str(library.dli_fname);
	directory.n -= rp_str_basename(directory).n;
	return rp_format("%.*s../bin/trace-run", RP_FMT(directory));
}

/* The switch is turned off, since trace-run may itself run the program without measuring it. */
static void
exec_trace_run(const char *program, char **arguments, char **envp)
{
	RP_ARRAY(const char *) words = {0}, variables = {0};
	char *trace_run = find_trace_run(), *path = rp_format(RP_PROGRAM_VARIABLE "=%s", program);

	*RP_PUSH(words) = trace_run;
	*RP_PUSH(words) = "--";
	do
		*RP_PUSH(words) = *arguments;
	while (*arguments++);
	for (; *envp; envp++)
		if (!rp_str_starts(rp_str(*envp), SWITCH "="))
			*RP_PUSH(variables) = *envp;
	*RP_PUSH(variables) = SWITCH "=0";
	*RP_PUSH(variables) = path;
	*RP_PUSH(variables) = NULL;
	execve(trace_run, (char **)(uintptr_t)words.v, (char **)(uintptr_t)variables.v);
	dprintf(STDERR_FILENO, "%s: %s; running %s without measuring it\n", trace_run,
	        strerror(errno), program);
	free(trace_run);
	free(path);
	free(words.v);
	free(variables.v);
}

/* Python loads MPI only when the script imports it. */
__attribute__((constructor)) static void
start_under_trace_run(int argc, char **argv, char **envp)
{
	const char *program;
	int saved = errno;

	if (argc > 0 && (PMPI_Init || rp_str_starts(rp_str_basename(rp_str(argv[0])), "python")) &&
	    needs_trace_run(envp) && (program = find_program(argv[0])))
		exec_trace_run(program, argv, envp);
	errno = saved;
}
