/* What the records say of one thread, live or in a core file: its call path and its variables. */
#ifndef VARS_THREAD_RECORDS_H
#define VARS_THREAD_RECORDS_H

#include <rankpipe/record.h>

#include "python/python.h"
#include "symbol/stack_walk.h"

/* For rp_stack_walk: with their inlined functions, so many frames still fit into a record. */
enum { RP_MOST_WALKED = RP_MAX_DEPTH / 2 };

/* The size of the register set NT_PRFPREG, and where its vector registers start. */
#ifdef __aarch64__
enum { RP_VECTOR_BYTES = 528, RP_FIRST_VECTOR_BYTE = 0 };
#else
enum { RP_VECTOR_BYTES = 512, RP_FIRST_VECTOR_BYTE = 160 };
#endif

struct rp_describer;

struct rp_describer *rp_describer_create(struct rp_symbols *symbols);
void rp_describer_destroy(struct rp_describer *self);

/*
 * The path of STACK, with the frames of PYTHON_STACK among its own unless PYTHON is NULL. It is
 * never empty, and is valid until the next call.
 */
struct rp_str rp_describe_path(struct rp_describer *self, const struct rp_stack *stack,
                               struct rp_python *python,
                               const struct rp_python_stack *python_stack);

typedef void rp_var_writer(void *context, struct rp_str path, struct rp_str attrs);

/*
 * Calls WRITE for each argument and local of the user's frames in the stack that was just
 * described, innermost first. VECTOR_REGISTERS has 16 bytes for each, or is NULL. Warns once if a
 * stack is so deep that outer frames are left out.
 */
void rp_describe_vars(struct rp_describer *self, struct rp_code_map *code,
                      const struct rp_thread_state *thread, const void *vector_registers,
                      rp_var_writer *write, void *context);

#endif
