/* Redraws with ANSI codes: to the top left, then each line over the old one. */
#include <sys/ioctl.h>

#include "stacks/screen.h"

#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

/* The last line and column stay free, since writing there would scroll or wrap. */
static struct winsize
usable_size(int terminal)
{
	struct winsize size = {0};

	ioctl(terminal, TIOCGWINSZ, &size);
	size.ws_row = size.ws_row > 2 ? size.ws_row - 1 : 23;
	size.ws_col = size.ws_col > 8 ? size.ws_col - 1 : 79;
	return size;
}

static size_t
count_lines(struct rp_str text)
{
	size_t count = 0;

	for (; text.n; count++)
		rp_str_cut(&text, '\n');
	return count;
}

bool
rp_screen_holds(int terminal, struct rp_str text)
{
	return count_lines(text) <= usable_size(terminal).ws_row;
}

static bool
is_inside_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* A long line is cut in the middle, since its end has the file and line, or the ranks. */
static void
print_line(struct rp_writer *out, struct rp_str line, size_t width)
{
	size_t head = line.n, tail = line.n;

	if (line.n > width) {
		head = (width - 3) / 2;
		tail = line.n - (width - 3 - head);
		while (head && is_inside_character(line.p[head]))
			head--;
		while (tail < line.n && is_inside_character(line.p[tail]))
			tail++;
	}
	rp_printf(out, "%.*s%s%.*s" CLEAR_LINE "\n", (int)head, line.p, head < tail ? "..." : "",
	          RP_FMT(rp_str_from(line, tail)));
}

void
rp_screen_redraw(struct rp_writer *out, int terminal, struct rp_str text)
{
	struct winsize size = usable_size(terminal);
	size_t lines = count_lines(text), shown = lines > size.ws_row ? size.ws_row - 1U : lines;

	rp_printf(out, HOME);
	for (size_t i = 0; i < shown; i++)
		print_line(out, rp_str_cut(&text, '\n'), size.ws_col);
	if (shown < lines)
		rp_printf(out, "... %zu more lines" CLEAR_LINE "\n", lines - shown);
	rp_printf(out, CLEAR_BELOW);
}
