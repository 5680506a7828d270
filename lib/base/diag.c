/* Prints errors, warnings and notes on stderr, one whole line at a time. */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"

int rp_verbosity;

static _Thread_local struct rp_buf *diverted;

struct rp_buf *
rp_diag_divert(struct rp_buf *lines)
{
	struct rp_buf *before = diverted;

	diverted = lines;
	return before;
}

/* Prints LABEL after the tool's name. If there is no label, the name is left out too. */
static __attribute__((format(printf, 3, 0))) void
emit(int level, const char *label, const char *format, va_list args)
{
	struct rp_buf text = {0}, line = {0};
	int saved = errno;

	if (rp_verbosity < level)
		return;
	if (label)
		rp_buf_printf(&text, "%s: %s", program_invocation_short_name, label);
	rp_buf_vprintf(&text, format, args);
	rp_buf_add_visible(&line, rp_buf_str(&text));
	rp_buf_addc(&line, '\n');
	if (diverted)
		rp_buf_add(diverted, rp_buf_str(&line));
	else
		rp_write_all(STDERR_FILENO, rp_buf_str(&line));
	rp_buf_free(&text);
	rp_buf_free(&line);
	errno = saved;
}

#define EMIT(level, label)                                                                         \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		emit(level, label, format, args);                                                  \
		va_end(args);                                                                      \
	} while (0)

bool
rp_error(const char *format, ...)
{
	EMIT(RP_QUIET, "");
	return false;
}

void
rp_warn(const char *format, ...)
{
	EMIT(RP_NORMAL, "warning: ");
}

void
rp_info(enum rp_verbosity level, const char *format, ...)
{
	EMIT(level, "");
}

void
rp_say(enum rp_verbosity level, const char *format, ...)
{
	EMIT(level, NULL);
}
