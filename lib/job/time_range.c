/* Works out when a trace starts and ends. */
#include "job/time_range.h"

static inline void
move_edge(struct rp_trace_edge *edge, bool is_beyond, int64_t time, struct rp_str id)
{
	if (!is_beyond && (time != edge->time || rp_str_compare(id, rp_buf_str(&edge->id)) >= 0))
		return;
	edge->time = time;
	edge->id.n = 0;
	rp_buf_add(&edge->id, id);
}

static inline void
widen(struct rp_extent *extent, int64_t first, struct rp_str first_id, int64_t last,
      struct rp_str last_id)
{
	move_edge(&extent->first, !extent->known || first < extent->first.time, first, first_id);
	move_edge(&extent->last, !extent->known || last > extent->last.time, last, last_id);
	extent->known = true;
}

void
rp_extent_add(struct rp_extent *extent, const struct rp_record *rec)
{
	struct rp_str id = rec->column[RP_COLUMN_ID];

	widen(extent, rec->time, id, rp_end_of(rec->time, rec->value), id);
}

void
rp_extent_merge(struct rp_extent *extent, const struct rp_extent *more)
{
	if (more->known)
		widen(extent, more->first.time, rp_buf_str(&more->first.id), more->last.time,
		      rp_buf_str(&more->last.id));
}

void
rp_extent_free(struct rp_extent *extent)
{
	rp_buf_free(&extent->first.id);
	rp_buf_free(&extent->last.id);
}
