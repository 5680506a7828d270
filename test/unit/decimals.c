/* Compares the fast formatter of decimals with printf. */
#include <math.h>

#include "base/alloc.h"
#include "check.h"
#include "text/fast_printf.h"

static void
compare(double number)
{
	struct rp_buf ours = {0};
	char *expected = rp_format("%.1f %.2e", number, number);

	rp_buf_add_tenths(&ours, number);
	rp_buf_addc(&ours, ' ');
	rp_buf_add_scientific(&ours, number);
	check_text(&ours, expected);
	rp_buf_free(&ours);
	free(expected);
}

int
main(void)
{
	static const double edges[] = {0,     -0.0,  -1.25,  0.25,     0.75,
	                               9.995, 999.5, 1e-320, INFINITY, NAN};

	for (size_t i = 0; i < RP_COUNT(edges); i++)
		compare(edges[i]);
	for (int i = 0; i < 30000; i++) {
		int digits = i % 3 ? pick(20000) : 9990 + pick(20);
		double number = digits * pow(10, pick(36) - 18); /* Every tenth is near a tie. */

		compare(number);
		compare(nextafter(number, 0));
		compare(nextafter(number, INFINITY));
	}
	return 0;
}
