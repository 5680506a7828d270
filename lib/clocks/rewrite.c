#include "clocks/rewrite.h"

static void
add_error(struct rp_buf *attrs, int64_t error)
{
	if (error < 0)
		rp_attr_add(attrs, "clockerr", RP_STR("unknown"));
	else
		rp_attr_add_number(attrs, "clockerr", error);
}

static void
move(struct rp_buf *lines, const struct rp_record *rec, const struct rp_clock_map *timing)
{
	int64_t duration = rp_record_duration(rec);
	rp_sum start = rp_clock_map_apply(timing, rec->time), end;

	end = duration ? rp_clock_map_apply(timing, rp_end_of(rec->time, duration)) : start;
	if (rec->timed && end > INT64_MAX)
		rp_block_fail(rec->block, "the ranks' times lie more than 64 bits apart");
	else
		rp_record_format_retimed(lines, rec, (int64_t)start,
		                         duration ? (int64_t)RP_MAX(end - start, 0) : rec->value);
}

static void
move_proc(struct rp_buf *lines, const struct rp_record *rec, const struct rp_clock_map *timing)
{
	struct rp_record proc = *rec;
	struct rp_buf attrs = {0};

	for (struct rp_str rest = rec->attrs; rest.n;) {
		struct rp_str attr = rp_str_cut(&rest, ' ');

		if (attr.n && !rp_str_starts(attr, "clockerr="))
			rp_buf_printf(&attrs, "%s%.*s", attrs.n ? " " : "", RP_FMT(attr));
	}
	add_error(&attrs, rec->id->ranks.n ? -1 : timing->error);
	proc.attrs = rp_buf_str(&attrs);
	move(lines, &proc, timing);
	rp_buf_free(&attrs);
}

static void
edit(void *timings, const struct rp_record *rec, struct rp_buf *lines)
{
	const struct rp_clock_map *timing = rp_clock_map_find(timings, rp_clock_map_rank(rec->id));

	if (timing && rec->kind == RP_PROC)
		move_proc(lines, rec, timing);
	else if (timing && rec->timed)
		move(lines, rec, timing);
	else
		rp_buf_add(lines, rec->line);
}

bool
rp_align(struct rp_reader *in, struct rp_writer *out, const rp_clock_maps *timings)
{
	struct rp_buf attrs = {0};

	for (const struct rp_clock_map *timing = timings->v; timing < timings->v + timings->n;
	     timing++) {
		struct rp_id id = {0};

		if (timing->has_proc || !timing->ranked)
			continue;
		rp_id_set(&id, RP_RANK, timing->rank);
		attrs.n = 0;
		add_error(&attrs, timing->error);
		rp_write_for(out, id, NULL,
		             (struct rp_fields){.kind = RP_PROC, .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&attrs);
	return rp_filter(in, out, edit, (void *)timings);
}
