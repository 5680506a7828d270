/* Command lines, from one table that also gives --help. */
#ifndef RANKPIPE_OPTIONS_H
#define RANKPIPE_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RP_VERSION "0.2.0"

struct rp_option;

/* Stores TEXT in the option's target. Returns NULL, or what was expected instead. */
typedef const char *rp_option_setter(const struct rp_option *option, const char *text);

/* A table of options ends with a zeroed row. */
struct rp_option {
	const char *name;
	char letter;          /* or 0 */
	const char *argument; /* as --help shows it, or NULL; "[=...]" may be left out */
	rp_option_setter *set;
	void *target;
	const char *help;
};

/* The setters, and the type of their target. */
rp_option_setter rp_set_flag;     /* bool */
rp_option_setter rp_set_text;     /* const char * */
rp_option_setter rp_set_number;   /* int, from 0 */
rp_option_setter rp_set_count;    /* int, from 1 */
rp_option_setter rp_set_choice;   /* int: the index of TEXT in an argument like "id|time" */
rp_option_setter rp_set_size;     /* size_t, from "64M" */
rp_option_setter rp_set_duration; /* int64_t nanoseconds, from "1.5ms" */
rp_option_setter rp_set_percent;  /* double, from "0.1" or "0.1%" */

struct rp_command {
	const char *name;
	const char *operands; /* "[FILE...]" */
	const char *summary;
	const char *example;
	const struct rp_option *options;
	bool runs_command; /* options end at the first operand */
};

struct rp_operands {
	char **names; /* NULL-terminated */
	int count;
	bool after_dashes; /* "--" stood right before the first */
};

/*
 * Parses the command's options, those in the NULL-terminated list of tables SHARED, and -q, -v,
 * --help and --version. Exits after --help or a usage error.
 */
struct rp_operands rp_parse_options(const struct rp_command *command,
                                    const struct rp_option *const *shared, int argc, char **argv);

/* Reports a mistake on the command line, points to --help and exits with 2. */
_Noreturn void rp_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
