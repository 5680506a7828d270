/* What trace-run does with a signal, so that the program gets it once, as it would by itself. */
#ifndef RUN_SIGNALS_H
#define RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Whether the signal that INFO describes was sent to PROGRAM as well as to this process. */
bool rp_signal_has_reached(const siginfo_t *info, pid_t program);

/* If PROGRAM is stopped, stops this process too, which has SIGTSTP blocked. */
void rp_stop_along_with(pid_t program);

#endif
