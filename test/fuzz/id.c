/* An id that parses is the same once it has been written and parsed again. */
#include <rankpipe/id.h>

#include "fuzz.h"

int
LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	struct rp_id id, again;
	struct rp_buf text = {0};
	struct rp_rankset ranks = {0};

	if (rp_id_parse(&id, (struct rp_str){data, size}))
		return 0;
	rp_id_format(&text, &id);
	CHECK(!rp_id_parse(&again, rp_buf_str(&text)));
	CHECK(memcmp(id.part, again.part, sizeof(id.part)) == 0 && rp_id_compare(&id, &again) == 0);
	rp_id_add_ranks(&id, &ranks);
	CHECK(rp_rankset_count(rp_rankset_tidy(&ranks)) > 0);
	rp_id_describe(&text, &id);
	rp_rankset_free(&ranks);
	rp_buf_free(&text);
	return 0;
}
