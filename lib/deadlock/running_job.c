/* Runs trace-cat for the state in the probe's mappings, and stack-grab for the stacks. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/host.h"
#include "base/procfs.h"
#include "deadlock/running_job.h"
#include "io/reader_private.h"
#include "shm/map.h"

typedef RP_ARRAY(char *) words;

/* The ranks of some runs that have a link to a mapping. */
struct unfinished {
	size_t here, elsewhere;
	words pids; /* of those that still run here */
};

static void
look_at_link(struct unfinished *found, int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct rp_mapping mapping = {0};

	if (fd < 0 || !rp_mapping_open(&mapping, fd, false)) {
		found->elsewhere++;
	} else {
		const struct rp_map *map = mapping.map;
		pid_t pid = map->owner ? map->owner : map->child;

		found->here++;
		if (!map->ended && strncmp(map->host, rp_host_name(), sizeof(map->host)) == 0 &&
		    pid > 0 && rp_process_lives(pid))
			*RP_PUSH(found->pids) = rp_format("%d", pid);
	}
	rp_mapping_close(&mapping);
	if (fd >= 0)
		close(fd);
}

static struct unfinished
find_unfinished(struct rp_operands operands)
{
	struct unfinished found = {0};

	for (int i = 0; i < operands.count; i++) {
		DIR *directory =
		    strcmp(operands.names[i], "-") != 0 ? opendir(operands.names[i]) : NULL;

		for (struct dirent *entry; directory && (entry = readdir(directory));)
			if (fnmatch("rank-*.map", entry->d_name, 0) == 0)
				look_at_link(&found, dirfd(directory), entry->d_name);
		if (directory)
			closedir(directory);
	}
	return found;
}

static void
free_unfinished(struct unfinished *found)
{
	while (found->pids.n)
		free(found->pids.v[--found->pids.n]);
	free(found->pids.v);
}

bool
rp_has_unfinished_run(struct rp_operands operands)
{
	struct unfinished found = find_unfinished(operands);

	free_unfinished(&found);
	return found.here > 0;
}

/* Starts the tool ARGV[0], which lies beside this one. Returns its output, or -1 and errno. */
static int
start_tool(char **argv, bool is_silent, pid_t *pid)
{
	char *self = realpath("/proc/self/exe", NULL), *path;
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (!self || pipe2(ends, O_CLOEXEC) != 0) {
		free(self);
		return -1;
	}
	path = rp_format("%.*s%s", (int)(rp_str_basename(rp_str(self)).p - self), self, argv[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (is_silent)
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawn(pid, path, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error)
		close(ends[0]);
	free(self);
	free(path);
	errno = error;
	return error ? -1 : ends[0];
}

/* Runs the words of COMMAND with OPERANDS, and gives each record of its output to ADD. */
static bool
read_tool(struct rp_mpi_state *state, struct rp_intake *intake, const char *const *command,
          struct rp_operands operands,
          bool (*add)(struct rp_mpi_state *, int, const struct rp_record *))
{
	words argv = {0};
	struct rp_reader *in;
	struct rp_record rec;
	pid_t pid;
	int fd;

	while (*command)
		*RP_PUSH(argv) = (char *)*command++;
	for (int i = 0; i < operands.count; i++)
		*RP_PUSH(argv) = operands.names[i];
	*RP_PUSH(argv) = NULL;
	if ((fd = start_tool(argv.v, add != rp_mpi_state_add, &pid)) < 0) {
		intake->failed = !rp_error("cannot run %s: %s", argv.v[0], strerror(errno));
	} else {
		in = rp_reader_on(intake, rp_source_adopt(fd, argv.v[0]));
		while (rp_read(in, &rec))
			add(state, 0, &rec);
		rp_reader_close(in);
		waitpid(pid, NULL, 0);
	}
	free(argv.v);
	return !intake->failed;
}

bool
rp_mpi_state_read_unfinished(struct rp_mpi_state *state, struct rp_operands operands,
                             struct rp_intake *intake, bool with_stacks)
{
	const char *cat[] = {"trace-cat", "-q", "--partial", intake->skip_bad ? "--skip-bad" : "-q",
	                     "--",        NULL};
	struct unfinished found = find_unfinished(operands);
	/* The verdict does not need stacks, so it is no failure if there are none to be had. */
	struct rp_intake optional = {
	    .threads = 1, .accept_partial = true, .incomplete = RP_INPUTS_NAMED};
	bool ok;

	rp_mpi_state_start(state);
	if (found.elsewhere)
		rp_warn(
		    "%zu unfinished ranks are on other hosts; only what trace-run last wrote of them is known",
		    found.elsewhere);
	ok = read_tool(state, intake, cat, operands, rp_mpi_state_add);
	if (ok && with_stacks && found.pids.n)
		read_tool(state, &optional, (const char *[]){"stack-grab", NULL},
		          (struct rp_operands){.names = found.pids.v, .count = (int)found.pids.n},
		          rp_mpi_state_add_new_stack);
	if (ok)
		rp_mpi_state_finish(state);
	free_unfinished(&found);
	return ok;
}
