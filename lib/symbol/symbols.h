/*
 * Turns addresses into names. Each program and library is loaded once, at a fixed address in an
 * address space of our own, whichever process it was seen in. All results are cached, so the second
 * rank of a job costs almost nothing. Not thread-safe.
 */
#ifndef SYMBOL_SYMBOLS_H
#define SYMBOL_SYMBOLS_H

#include <stdint.h>

#include <rankpipe/path.h>

struct rp_symbols;

struct rp_symbols *rp_symbols_create(void);
void rp_symbols_destroy(struct rp_symbols *symbols);

struct rp_module {
	struct rp_str identity; /* identifies the file uniquely */
	struct rp_str path;     /* its name; "[vdso]" is the kernel's */
	struct rp_str access;   /* where to open it */
	uint64_t inode;         /* if set, PATH will do as long as it names that file */
};

/* The address of the module's first byte in our space. The file is opened only when needed. */
uint64_t rp_symbols_place(struct rp_symbols *symbols, struct rp_module wanted);

/*
 * Converts ADDRESS, as the module's own symbols have it, to our space. Returns 0 if the file cannot
 * be read or the address is too high.
 */
uint64_t rp_symbols_linked(struct rp_symbols *symbols, struct rp_module wanted, uint64_t address);

/*
 * The frames at an address of our space, as a path: the function, then what is inlined into it.
 * For a RETURN_ADDRESS they are those of the call before it. Lives as long as SYMBOLS.
 */
struct rp_str rp_symbols_frames(struct rp_symbols *symbols, uint64_t address, bool return_address);

/*
 * The same for a profile: where no line is known, and in the system's libraries, the place is the
 * start of the function. Equal results have equal pointers.
 */
struct rp_str rp_symbols_profile_frames(struct rp_symbols *symbols, uint64_t address,
                                        bool return_address);

/* One frame without a line, for which no debugging information has to be read. */
struct rp_str rp_symbols_bare_frame(struct rp_symbols *symbols, uint64_t address,
                                    bool return_address);

/* Where the function around ADDRESS starts, or 0. */
uint64_t rp_symbols_function_start(struct rp_symbols *symbols, uint64_t address);

/* Whether ADDRESS is in the few instructions with which the loader starts a process. */
bool rp_symbols_is_at_entry(struct rp_symbols *symbols, uint64_t address);

/* The row of the unwind tables for ADDRESS, or NULL. The caller frees it. */
struct Dwarf_Frame_s *rp_symbols_unwind_row(struct rp_symbols *symbols, uint64_t address);

/*
 * Adds, as raw text, just the place of the call that returns to ADDRESS. That is much quicker.
 * Without a line it is an offset from NAME, by which the program loaded the module.
 */
void rp_symbols_add_site(struct rp_symbols *symbols, struct rp_buf *out, uint64_t address,
                         struct rp_str name);

/* The debugging information of the module at ADDRESS; NULL if it has none, or is the system's. */
struct rp_scopes *rp_symbols_user_scopes(struct rp_symbols *symbols, uint64_t address);

/* libdw's view of the space. */
struct Dwfl *rp_symbols_dwfl(struct rp_symbols *symbols);

#endif
