/* Formats durations, and other amounts that have a unit. */
#include "text/units.h"

enum { SECONDS = 3 };

static const struct unit {
	const char *ascii, *symbol;
	int ns;
} units[] = {{"ns", "ns", 1}, {"us", "µs", 1000}, {"ms", "ms", 1000000}, {"s", "s", 1000000000}};

/* Divides *AMOUNT by 1000 while it is at least LIMIT, at most MOST times. Returns how often. */
static int
scale_down(double *amount, double limit, int most)
{
	int times = 0;

	for (; *amount >= limit && times < most; times++)
		*amount /= 1000;
	return times;
}

void
rp_format_duration(struct rp_buf *out, rp_sum ns)
{
	const struct unit *unit;
	rp_sum step = 1;

	while (ns > 999 * step && step < units[SECONDS].ns)
		step *= 10;
	ns = (ns + step - 1) / step * step;
	unit = &units[scale_down(&(double){(double)ns}, 1000, SECONDS)];
	rp_buf_add_number(out, ns / unit->ns);
	rp_buf_adds(out, ns % unit->ns ? "." : "");
	for (step = unit->ns; (ns %= step); step /= 10)
		rp_buf_add_number(out, ns / (step / 10));
	rp_buf_adds(out, unit->ascii);
}

void
rp_format_duration_padded(struct rp_buf *out, double ns)
{
	int unit = scale_down(&ns, 999.5, SECONDS);

	rp_buf_printf(out, "%.*f %s", unit ? (ns < 99.95) + (ns < 9.995) : 0, ns,
	              units[unit].ascii);
}

void
rp_format_seconds(struct rp_buf *out, double seconds)
{
	int unit = SECONDS;

	for (; seconds > 0 && seconds < 0.9995 && unit > 0; unit--)
		seconds *= 1000;
	rp_buf_printf(out, seconds >= 999.5 ? "%.0f %s" : "%.3g %s", seconds, units[unit].symbol);
}

void
rp_format_tick(struct rp_buf *out, double ns, double end)
{
	const struct unit *unit = &units[scale_down(&end, 1000, SECONDS)];

	rp_buf_printf(out, "%.12g %s", ns / unit->ns, unit->symbol);
}

void
rp_format_prefixed(struct rp_buf *out, double amount)
{
	static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
	const char *prefix = prefixes[scale_down(&amount, 999.5, 6)];

	rp_buf_printf(out, amount >= 999.5 ? "%.0f%s " : "%.3g%s ", amount, prefix);
}
