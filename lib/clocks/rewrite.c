/* Rewrites the times of records, and adds clockerr to proc records. */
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
move(struct rp_buf *lines, const struct rp_record *rec, const struct rp_clock_map *map)
{
	int64_t duration = rp_record_duration(rec);
	rp_sum start = rp_clock_map_apply(map, rec->time), end;

	end = duration ? rp_clock_map_apply(map, rp_end_of(rec->time, duration)) : start;
	if (rec->timed && end > INT64_MAX)
		rp_block_fail(rec->block, "the ranks' times differ by more than fits in 64 bits");
	else
		rp_record_format_retimed(lines, rec, (int64_t)start,
		                         duration ? (int64_t)RP_MAX(end - start, 0) : rec->value);
}

static void
move_proc(struct rp_buf *lines, const struct rp_record *rec, const struct rp_clock_map *map)
{
	struct rp_record proc = *rec;
	struct rp_buf attrs = {0};

	for (struct rp_str rest = rec->attrs; rest.n;) {
		struct rp_str attr = rp_str_cut(&rest, ' ');

		if (attr.n && !rp_str_starts(attr, "clockerr="))
			rp_buf_printf(&attrs, "%s%.*s", attrs.n ? " " : "", RP_FMT(attr));
	}
	add_error(&attrs, rec->id->ranks.n ? -1 : map->error);
	proc.attrs = rp_buf_str(&attrs);
	move(lines, &proc, map);
	rp_buf_free(&attrs);
}

static void
edit(void *maps, const struct rp_record *rec, struct rp_buf *lines)
{
	const struct rp_clock_map *map = rp_clock_map_find(maps, rp_clock_map_rank(rec->id));

	if (map && rec->kind == RP_PROC)
		move_proc(lines, rec, map);
	else if (map && rec->timed)
		move(lines, rec, map);
	else
		rp_buf_add(lines, rec->line);
}

bool
rp_align(struct rp_reader *in, struct rp_writer *out, const rp_clock_maps *maps)
{
	struct rp_buf attrs = {0};

	for (const struct rp_clock_map *map = maps->v; map < maps->v + maps->n; map++) {
		struct rp_id id = {0};

		if (map->has_proc || !map->ranked)
			continue;
		rp_id_set(&id, RP_RANK, map->rank);
		attrs.n = 0;
		add_error(&attrs, map->error);
		rp_write_for(out, id, NULL,
		             (struct rp_fields){.kind = RP_PROC, .attrs = rp_buf_str(&attrs)});
	}
	rp_buf_free(&attrs);
	return rp_filter(in, out, edit, (void *)maps);
}
