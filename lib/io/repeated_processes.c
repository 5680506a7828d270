/* A process has been read twice if its first proc record comes again. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "io/repeated_processes.h"

struct rp_seen_process {
	uint64_t process, content;
	const char *file;
};

void
rp_proc_lines_add(rp_proc_lines *lines, const struct rp_record *rec)
{
	const struct rp_id_part *rank = &rec->id->part[RP_RANK];
	struct rp_str pid = rp_attr(rec->attrs, "pid");
	uint64_t process = rp_mix(rp_mix(rp_hash(pid), rank->physical), (uint64_t)rank->logical);

	if (rec->id->ranks.n || !rp_id_has_rank(rec->id) ||
	    !(rec->timed || pid.n || rank->has_physical))
		return;
	*RP_PUSH(*lines) = (struct rp_proc_line){
	    process, rp_mix(rp_mix((uint64_t)rec->time, (uint64_t)rec->value), rp_hash(rec->attrs)),
	    rank->logical, rec->line_in_block};
}

void
rp_seen_processes_take(struct rp_seen_processes *seen, rp_proc_lines *lines, struct rp_place before,
                       struct rp_intake *intake)
{
	const char *file = seen->all.n ? seen->all.v[seen->all.n - 1].file : "";

	if (lines->n && strcmp(file, before.file) != 0)
		file = rp_arena_copy(&seen->file_names, rp_str(before.file)).p;
	if (lines->n && !seen->index.slots)
		seen->index = rp_index_create();
	for (size_t i = 0; i < lines->n; i++) {
		const struct rp_proc_line *line = &lines->v[i];
		uint32_t hash = (uint32_t)line->process;
		struct rp_index_slot *slot = rp_index_seek(
		    &seen->index, seen->all.v, sizeof(*seen->all.v), RP_KEY(line->process), hash);

		if (!slot->number) {
			rp_index_fill(&seen->index, slot, hash, seen->all.n);
			*RP_PUSH(seen->all) =
			    (struct rp_seen_process){line->process, line->content, file};
		} else if (seen->all.v[slot->number - 1].content == line->content &&
		           !intake->repeated++) {
			rp_warn("%s:%" PRIu64 ": rank %d was already read from %s, so it counts "
			        "twice; remove one of the copies",
			        before.file, before.line + line->line_in_block, line->rank,
			        seen->all.v[slot->number - 1].file);
		}
	}
	lines->n = 0;
}

void
rp_seen_processes_free(struct rp_seen_processes *seen)
{
	free(seen->all.v);
	rp_index_free(&seen->index);
	rp_arena_free(&seen->file_names);
}
