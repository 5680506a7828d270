/* Which function of a module an address is in, by its symbols or else by its unwind tables. */
#ifndef SYMBOL_FUNCTION_TABLE_H
#define SYMBOL_FUNCTION_TABLE_H

#include <elfutils/libdwfl.h>

struct rp_function_table;

/* MODULE must be readable, and outlive the table. */
struct rp_function_table *rp_function_table_create(Dwfl_Module *module);
void rp_function_table_destroy(struct rp_function_table *table);

struct rp_function {
	uint64_t start;     /* 0 if it is not known */
	const char *symbol; /* NULL unless one covers the address */
};

struct rp_function rp_function_at(const struct rp_function_table *table, uint64_t address);

#endif
