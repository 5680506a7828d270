/*
 * Any text as a name, a path, a symbol, a number and a launcher's environment. Escaping it loses
 * nothing, and it is never shown with a control byte.
 */
#include <rankpipe/path.h>

#include "base/demangle.h"
#include "base/launcher.h"
#include "base/number.h"
#include "fuzz.h"
#include "import/common.h"

static void
try_as_name(struct rp_str text, enum rp_escape where)
{
	struct rp_buf escaped = {0}, raw = {0};

	rp_escape(&escaped, text, where);
	CHECK(!has_control_bytes(rp_buf_str(&escaped)));
	rp_unescape(&raw, rp_buf_str(&escaped));
	CHECK(raw.n == text.n && (!raw.n || memcmp(raw.p, text.p, raw.n) == 0));
	rp_buf_free(&escaped);
	rp_buf_free(&raw);
}

static void
try_as_path(struct rp_str text)
{
	struct rp_buf out = {0};

	rp_show(&out, text);
	CHECK(!has_control_bytes(rp_buf_str(&out)));
	for (enum rp_places places = RP_PLACES_ALL; places <= RP_PLACES_NONE; places++)
		rp_path_reduce(&out, text, places, true);
	/* C++ symbols go to the C++ runtime's parser. */
	if (!rp_str_starts(text, "_Z"))
		rp_demangle(&out, text);
	rp_buf_free(&out);
}

static void
try_as_number(struct rp_str text)
{
	int64_t number, other;
	rp_sum sum;

	if (rp_parse_int64(text, &number))
		CHECK(rp_is_integer(text) && rp_parse_sum(text, &sum) && sum == number);
	if (rp_parse_decimal(text, RP_SECOND, RP_FIXED_POINT, &number) &&
	    rp_parse_decimal(text, RP_SECOND, RP_FLOATING_POINT, &other))
		CHECK(llabs(other - number) <= 1);
	rp_parse_sum(text, &sum);
	rp_parse_decimal(text, 1000, RP_FLOATING_POINT, &number);
	rp_parse_duration(text, RP_SECOND, &number);
	rp_take_hex(&text, &(uint64_t){0});
}

int
LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct rp_str text = {data, size};

	try_as_name(text, RP_IN_FRAME);
	try_as_name(text, RP_IN_ATTR);
	try_as_path(text);
	try_as_number(text);
	CHECK(rp_launch_parse(text).rank >= -1);
	return 0;
}
