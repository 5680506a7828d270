/* Parses options from tables, and prints --help from the same tables. */
#include <bsd/stdlib.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include <rankpipe/diag.h>
#include <rankpipe/options.h>

#include "base/alloc.h"
#include "base/number.h"
#include "cli/default_options.h"

enum { MAX_OPTIONS = 48, FIRST_LONG = 256, HELP_COLUMN = 30 };

struct parser {
	const struct rp_option *rows[MAX_OPTIONS];
	struct option longs[MAX_OPTIONS + 1];
	char letters[3 * MAX_OPTIONS];
	int count;
};

const char *
rp_set_flag(const struct rp_option *option, const char *text)
{
	(void)text;
	*(bool *)option->target = true;
	return NULL;
}

const char *
rp_set_text(const struct rp_option *option, const char *text)
{
	*(const char **)option->target = text;
	return *text ? NULL : "some text";
}

static bool
set_number(const struct rp_option *option, const char *text, int least)
{
	const char *error;

	*(int *)option->target = (int)strtonum(text, least, INT32_MAX, &error);
	return !error;
}

const char *
rp_set_number(const struct rp_option *option, const char *text)
{
	return set_number(option, text, 0) ? NULL : "a number from 0 to 2147483647";
}

const char *
rp_set_count(const struct rp_option *option, const char *text)
{
	return set_number(option, text, 1) ? NULL : "a number from 1";
}

const char *
rp_set_choice(const struct rp_option *option, const char *text)
{
	struct rp_str choices = rp_str(option->argument);

	if (rp_str_skip(&choices, "[="))
		choices.n--;
	for (int i = 0; choices.n; i++) {
		struct rp_str choice = rp_str_cut(&choices, '|');

		if (!text || rp_str_is(choice, text)) {
			*(int *)option->target = i;
			return NULL;
		}
	}
	return option->argument;
}

const char *
rp_set_size(const struct rp_option *option, const char *text)
{
	static const char units[] = "kmgt";
	struct rp_str digits = rp_str(text);
	const char *unit = NULL;
	int64_t size;

	if (!rp_str_chop(&digits, "iB"))
		rp_str_chop(&digits, "B");
	if (digits.n && (unit = strchr(units, digits.p[digits.n - 1] | 0x20)))
		digits.n--;
	if (!rp_parse_decimal(digits, unit ? INT64_C(1024) << 10 * (unit - units) : 1,
	                      RP_FIXED_POINT, &size) ||
	    size <= 0)
		return "a size like 64M";
	*(size_t *)option->target = (size_t)size;
	return NULL;
}

const char *
rp_set_duration(const struct rp_option *option, const char *text)
{
	int64_t *ns = option->target;

	return rp_parse_duration(rp_str(text), RP_SECOND, ns) && *ns >= 0
	           ? NULL
	           : "a time like 1.5ms or 30s";
}

const char *
rp_set_percent(const struct rp_option *option, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	*(double *)option->target = percent;
	if (end == text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
		return "a percentage from 0 to 100";
	return NULL;
}

void
rp_usage_error(const char *format, ...)
{
	struct rp_buf text = {0};
	va_list args;

	va_start(args, format);
	rp_buf_vprintf(&text, format, args);
	va_end(args);
	rp_error("%s (see %s --help)", rp_buf_cstr(&text), program_invocation_short_name);
	rp_buf_free(&text);
	exit(RP_EXIT_TROUBLE);
}

static const char *
set_verbosity(const struct rp_option *option, const char *text)
{
	(void)text;
	rp_verbosity = option->letter == 'q' ? RP_QUIET : RP_MAX(rp_verbosity, RP_NORMAL) + 1;
	return NULL;
}

static const struct rp_option verbosity[] = {
    {"quiet", 'q', NULL, set_verbosity, NULL, "print no warnings"},
    {"verbose", 'v', NULL, set_verbosity, NULL, "print more; -vv lists the details of warnings"},
    {0},
};

static void
add_table(struct parser *parser, const struct rp_option *row)
{
	for (; row && row->name; row++) {
		int wants = !row->argument            ? no_argument
		            : row->argument[0] == '[' ? optional_argument
		                                      : required_argument;
		char *letter = strchr(parser->letters, '\0');

		parser->longs[parser->count] =
		    (struct option){row->name, wants, NULL, FIRST_LONG + parser->count};
		parser->rows[parser->count++] = row;
		letter[0] = row->letter;
		letter[1] = row->letter && row->argument ? ':' : '\0';
	}
}

static void
print_help(const struct rp_command *command, const struct parser *parser)
{
	printf("usage: %s [OPTION...] %s\n%s\n\n", command->name, command->operands,
	       command->summary);
	for (int i = 0; i < parser->count; i++) {
		const struct rp_option *row = parser->rows[i];
		int width = row->letter ? printf("  -%c, ", row->letter) : printf("      ");

		width += printf("--%s", row->name);
		if (row->argument)
			width += printf("%s%s", row->argument[0] == '[' ? "" : " ", row->argument);
		if (width + 2 > HELP_COLUMN)
			printf("\n%*s%s\n", HELP_COLUMN, "", row->help);
		else
			printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
	}
	printf("\nexample:\n  %s\n\nSee %s(1) and rankpipe(7).\n", command->example, command->name);
}

static _Noreturn void
exit_after_printing(void)
{
	if (fflush(stdout) == 0)
		exit(RP_EXIT_FINE);
	rp_error("standard output: %s", strerror(errno));
	exit(RP_EXIT_TROUBLE);
}

static const struct rp_option *
find_row(const struct parser *parser, int code, const char *word, struct rp_buf *mistake)
{
	if (code >= FIRST_LONG)
		return parser->rows[code - FIRST_LONG];
	for (int i = 0; i < parser->count; i++)
		if (parser->rows[i]->letter == code)
			return parser->rows[i];
	if (code == ':')
		rp_buf_printf(mistake, "%s needs a value", word);
	else if (optopt >= FIRST_LONG)
		rp_buf_printf(mistake, "--%s takes no value",
		              parser->rows[optopt - FIRST_LONG]->name);
	else if (optopt)
		rp_buf_printf(mistake, "unknown option -%c", optopt);
	else
		rp_buf_printf(mistake, "unknown option %s", word);
	return NULL;
}

/* Refuses abbreviations: a new option could make one ambiguous, and --thread is not --threads. */
static void
insist_on_full_name(const struct rp_option *row, char **argv, struct rp_buf *mistake)
{
	struct rp_str word = rp_str(argv[optind - 1 - (optarg == argv[optind - 1])]);

	word = rp_str_cut(&word, '=');
	if (!rp_str_is(rp_str_from(word, strlen("--")), row->name))
		rp_buf_printf(mistake, "unknown option %.*s; did you mean --%s?", RP_FMT(word),
		              row->name);
}

/* Stops at the first mistake, and then returns false. */
static bool
set_options(const struct parser *parser, bool runs_command, int argc, char **argv,
            struct rp_buf *mistake)
{
	int code;

	while (!mistake->n && (code = getopt_long(argc, argv, parser->letters + !runs_command,
	                                          parser->longs, NULL)) != -1) {
		const struct rp_option *row = find_row(parser, code, argv[optind - 1], mistake);
		const char *expected;

		if (code >= FIRST_LONG)
			insist_on_full_name(row, argv, mistake);
		if (row && !mistake->n && (expected = row->set(row, optarg)))
			rp_buf_printf(mistake, "--%s takes %s, not '%s'", row->name, expected,
			              optarg);
	}
	return !mistake->n;
}

bool
rp_parse_default_options(const struct rp_command *command, int argc, char **argv,
                         struct rp_buf *mistake)
{
	struct parser parser = {.letters = "+:"};

	add_table(&parser, command->options);
	add_table(&parser, verbosity);
	if (set_options(&parser, command->runs_command, argc, argv, mistake) && optind < argc)
		rp_buf_printf(mistake, "'%s' is not an option", argv[optind]);
	optind = 0;
	return !mistake->n;
}

struct rp_operands
rp_parse_options(const struct rp_command *command, const struct rp_option *const *shared, int argc,
                 char **argv)
{
	bool help = false, version = false;
	const struct rp_option always[] = {
	    {"help", 'h', NULL, rp_set_flag, &help, "print this help"},
	    {"version", 0, NULL, rp_set_flag, &version, "print the version"},
	    {0},
	};
	struct parser parser = {.letters = "+:"};
	struct rp_buf mistake = {0};

	program_invocation_short_name = (char *)command->name;
	add_table(&parser, command->options);
	while (shared && *shared)
		add_table(&parser, *shared++);
	add_table(&parser, verbosity);
	add_table(&parser, always);
	if (!set_options(&parser, command->runs_command, argc, argv, &mistake))
		rp_usage_error("%s", rp_buf_cstr(&mistake));
	if (help)
		print_help(command, &parser);
	else if (version)
		printf("%s (rankpipe) %s\n", command->name, RP_VERSION);
	if (help || version)
		exit_after_printing();
	return (struct rp_operands){argv + optind, argc - optind, !strcmp(argv[optind - 1], "--")};
}
