/* Shows a text on a terminal in place of the one before. TERMINAL is its descriptor. */
#ifndef STACKS_SCREEN_H
#define STACKS_SCREEN_H

#include <rankpipe/writer.h>

/* Whether the terminal has enough lines for TEXT. */
bool rp_screen_holds(int terminal, struct rp_str text);

/* Cuts TEXT to the terminal's size. No mode is set, so the program may be killed at any time. */
void rp_screen_redraw(struct rp_writer *out, int terminal, struct rp_str text);

#endif
