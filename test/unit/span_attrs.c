/* The quick test of a span's attrs agrees with the decoder wherever it answers. */
#include "base/alloc.h"
#include "check.h"
#include "profile/cost_attrs.h"

static const char *const keys[] = {"bytes", "bytes", "bytes",  "peer", "tag",    "send", "calls",
                                   "open",  "comm",  "metric", "root", "xbytes", "unit", "samples"};
static const char *const values[] = {"0",     "7", "17856", "99999999", "123456789",
                                     "1:2:3", "",  "x",     "-1",       "s=1"};

int
main(void)
{
	int answered = 0, with_bytes = 0;

	for (int round = 0; round < 300000; round++) {
		char line[400] = "span\tmain\t", *start = strchr(line, '\0'), *end = start;
		struct rp_cost_attrs attrs;
		uint32_t bytes;

		for (int n = 1 + pick(4); n > 0; n--)
			end += sprintf(end, "%s=%s ", keys[pick(RP_COUNT(keys))],
			               values[pick(RP_COUNT(values))]);
		memcpy(--end, "\nbytes=12 s=\n", 14);
		if (!rp_span_has_only_bytes(rp_str_between(start, end), &bytes))
			continue;
		CHECK(rp_cost_attrs_decode(&attrs, RP_SPAN, rp_str_between(start, end)));
		CHECK(attrs.bytes == bytes && attrs.calls == 1 && !attrs.samples && !attrs.open);
		CHECK(rp_str_is(attrs.metric, "time"));
		answered++;
		with_bytes += bytes > 0;
	}
	CHECK(answered > 30000 && with_bytes > 5000);
	return 0;
}
