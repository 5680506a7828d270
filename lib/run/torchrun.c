/* torchrun starts a worker as "$PYTHON_EXEC -u SCRIPT...". We stand in for that interpreter. */
#include <unistd.h>

#include "base/alloc.h"
#include "base/procfs.h"
#include "run/child.h"
#include "run/environment.h"
#include "run/torchrun.h"

#define INTERPRETER "PYTHON_EXEC"
#define USERS_INTERPRETER "RANKPIPE_TORCHRUN_PYTHON" /* empty if the user has chosen none */
#define OPTION "RANKPIPE_TORCHRUN_OPTION_%d"

bool
rp_is_torchrun(char *const *command)
{
	struct rp_str name = rp_str_basename(rp_str(*command));

	for (char *const *word = command; *word; word++)
		if (rp_str_among(rp_str(*word), "--no-python --no_python --run-path --run_path"))
			return false;
	if (!rp_str_starts(name, "python"))
		return rp_str_is(name, "torchrun");
	for (command++; *command && **command == '-'; command++)
		if (strcmp(*command, "-m") == 0)
			return command[1] &&
			       rp_str_among(rp_str(command[1]),
			                    "torch.distributed.run torch.distributed.launch");
	return false;
}

void
rp_torchrun_exec(char *const *command, char *const *options, int count)
{
	const char *users = getenv(INTERPRETER);
	char *self = rp_installed_file("trace-run");

	setenv(USERS_INTERPRETER, users ? users : "", 0);
	setenv(INTERPRETER, self, 1);
	free(self);
	for (int i = 0; i < count; i++) {
		char *name = rp_format(OPTION, i);

		setenv(name, options[i], 1);
		free(name);
	}
	rp_child_exec(command);
}

/* Removes the variable NAME, which it frees, and returns a copy of its value or NULL. */
static char *
take_variable(char *name)
{
	const char *value = getenv(name);
	char *copy = value ? rp_format("%s", value) : NULL;

	unsetenv(name);
	free(name);
	return copy;
}

/* torchrun's own interpreter is taken by its name, since a link tells the virtual environment. */
static char *
restore_interpreter(void)
{
	char *python = take_variable(rp_format(USERS_INTERPRETER));
	struct rp_buf parent = {0};

	if (*python) {
		setenv(INTERPRETER, python, 1);
		return python;
	}
	free(python);
	unsetenv(INTERPRETER);
	rp_proc_read(&parent, getppid(), "cmdline");
	python = rp_format("%s", rp_buf_cstr(&parent));
	rp_buf_free(&parent);
	return python;
}

void
rp_torchrun_take_worker(int *argc, char ***argv)
{
	static RP_ARRAY(char *) words;
	char *option;

	if (*argc < 2 || strcmp((*argv)[1], "-u") != 0 || !getenv(USERS_INTERPRETER))
		return;
	*RP_PUSH(words) = **argv;
	for (int i = 0; (option = take_variable(rp_format(OPTION, i))); i++)
		*RP_PUSH(words) = option;
	*RP_PUSH(words) = restore_interpreter();
	for (int i = 1; i <= *argc; i++)
		*RP_PUSH(words) = (*argv)[i];
	*argc = (int)words.n - 1;
	*argv = words.v;
}
