/* "trace-run torchrun ..." measures each of torchrun's workers, and not torchrun itself. */
#ifndef RUN_TORCHRUN_H
#define RUN_TORCHRUN_H

#include <stdbool.h>

/* Whether COMMAND is torchrun, or Python running its module, and will start Python workers. */
bool rp_is_torchrun(char *const *command);

/* Runs COMMAND, and has it start each worker under trace-run with the COUNT OPTIONS. */
_Noreturn void rp_torchrun_exec(char *const *command, char *const *options, int count);

/* If such a torchrun has started us, replaces the arguments with those that run its worker. */
void rp_torchrun_take_worker(int *argc, char ***argv);

#endif
