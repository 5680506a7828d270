/* Works out from their times which spans are inside which. */
#include "calltree/nest_by_time.h"

void
rp_nesting_free(struct rp_nesting *nesting)
{
	free(nesting->open.v);
	rp_buf_free(&nesting->text);
	*nesting = (struct rp_nesting){0};
}

struct rp_str
rp_nesting_add(struct rp_nesting *nesting, int64_t start, int64_t end, struct rp_str frame)
{
	struct rp_nest nest = {0};

	while (nesting->open.n && nesting->open.v[nesting->open.n - 1].end < end)
		nesting->open.n--;
	if (nesting->open.n)
		nest = nesting->open.v[nesting->open.n - 1];
	nesting->text.n = nest.to;
	if (nest.to > nest.from)
		rp_buf_addc(&nesting->text, ';');
	rp_buf_add(&nesting->text, frame);
	*RP_PUSH(nesting->open) =
	    (struct rp_nest){end > start ? end : INT64_MIN, nest.from, nesting->text.n};
	return rp_str_from(rp_buf_str(&nesting->text), nest.from);
}

void
rp_nesting_correct(struct rp_nesting *nesting, struct rp_str path)
{
	struct rp_nest *nest = &nesting->open.v[nesting->open.n - 1];

	nest->from = nesting->text.n;
	rp_buf_add(&nesting->text, path);
	nest->to = nesting->text.n;
}
