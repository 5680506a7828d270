#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/number.h"
#include "import/backtrace.h"

struct rp_dumps {
	struct rp_import *import;
	const struct rp_dump_format *format;
	struct rp_table *by_rank;
	int32_t announced; /* the rank that Open MPI's last heading named, or -1 */
	bool any_stack;
	struct rp_buf text, attrs;
};

/* The process whose backtraces were last given a rank. */
struct rank_owner {
	int32_t pid, snap;
	size_t file;
};

bool
rp_take_frame_number(struct rp_str *line, int32_t *number)
{
	struct rp_str rest = rp_str_trim(*line);

	if (!rp_str_skip(&rest, "#") || !rp_take_index(&rest, number) ||
	    (rest.n && rest.p[0] != ' '))
		return false;
	*line = rp_str_trim(rest);
	return true;
}

bool
rp_dump_bad_line(struct rp_dump *dump, const char *why)
{
	return rp_intake_bad_line(dump->all->import->intake, dump->place, why);
}

static void
free_thread(struct rp_dump_thread *thread)
{
	free(thread->frames.v);
	free(thread->vars.v);
}

void
rp_dump_begin_stack(struct rp_dump *dump)
{
	for (size_t i = 0; i < dump->threads.n; i++)
		if (dump->threads.v[i].number == dump->number) {
			free_thread(&dump->threads.v[i]);
			dump->threads.v[i] = dump->threads.v[--dump->threads.n];
		}
	*RP_PUSH(dump->threads) = (struct rp_dump_thread){.number = dump->number, .tid = dump->tid};
	dump->in_stack = true;
}

size_t
rp_dump_depth(const struct rp_dump *dump)
{
	return dump->in_stack ? dump->threads.v[dump->threads.n - 1].frames.n : 0;
}

bool
rp_dump_add_frame(struct rp_dump *dump, struct rp_dump_frame frame)
{
	struct rp_buf *place = &dump->all->attrs, *text = &dump->all->text;

	if (rp_dump_depth(dump) == RP_MAX_DEPTH)
		return rp_error("%s:%" PRIu64 ": the stack is deeper than the limit of %d frames",
		                dump->place.file, dump->place.line, RP_MAX_DEPTH);
	place->n = text->n = 0;
	rp_buf_add(place, frame.source.n ? frame.source : rp_str_basename(frame.module));
	if (!frame.source.n && frame.address)
		rp_buf_printf(place, "@%03" PRIx64, frame.address & 0xfff);
	rp_path_add_raw(text, (struct rp_frame){frame.name.n ? frame.name : RP_STR(RP_UNNAMED),
	                                        rp_buf_str(place),
	                                        {0}});
	*RP_PUSH(dump->threads.v[dump->threads.n - 1].frames) =
	    rp_arena_copy(&dump->arena, rp_buf_str(text));
	return true;
}

void
rp_dump_add_var(struct rp_dump *dump, struct rp_str name, struct rp_str value, bool is_param)
{
	struct rp_dump_thread *thread = &dump->threads.v[dump->threads.n - 1];
	struct rp_buf *attrs = &dump->all->attrs;
	size_t frame = thread->frames.n - 1;

	for (size_t i = thread->vars.n; i-- > 0 && thread->vars.v[i].frame == frame;)
		if (rp_str_equal(thread->vars.v[i].name, name))
			return;
	attrs->n = 0;
	rp_attr_add(attrs, "name", name);
	rp_attr_add(attrs, "val", value);
	rp_attr_add(attrs, "scope", rp_str(is_param ? "param" : "local"));
	*RP_PUSH(thread->vars) =
	    (struct rp_dump_var){frame, rp_arena_copy(&dump->arena, name),
	                         rp_arena_copy(&dump->arena, rp_buf_str(attrs))};
}

static void
write_record(struct rp_dumps *all, struct rp_id id, struct rp_fields fields, int32_t snap)
{
	if (snap)
		rp_attr_add_number(&all->attrs, "snap", snap);
	fields.attrs = rp_buf_str(&all->attrs);
	rp_write_for(all->import->out, id, NULL, fields);
	all->attrs.n = 0;
}

static void
write_thread(struct rp_dumps *all, struct rp_id id, const struct rp_dump_thread *thread,
             int32_t snap)
{
	size_t depth = thread->frames.n, *ends = rp_alloc(depth, sizeof(*ends));
	struct rp_buf *path = &all->text;

	rp_id_set_physical(&id, RP_THREAD, thread->number, (uint64_t)thread->tid);
	id.part[RP_THREAD].has_physical = thread->tid != 0;
	path->n = 0;
	for (size_t i = 0; i < depth; i++) {
		size_t frame = all->format->outermost_first ? i : depth - 1 - i;

		rp_buf_adds(path, i ? ";" : "");
		rp_buf_add(path, thread->frames.v[frame]);
		ends[frame] = path->n;
	}
	write_record(all, id, (struct rp_fields){.kind = RP_STACK, .path = rp_buf_str(path)}, snap);
	for (size_t i = 0; i < thread->vars.n; i++) {
		rp_buf_add(&all->attrs, thread->vars.v[i].attrs);
		write_record(all, id,
		             (struct rp_fields){.kind = RP_VAR,
		                                .path = rp_str_head(rp_buf_str(path),
		                                                    ends[thread->vars.v[i].frame])},
		             snap);
	}
	free(ends);
}

/* A rank may come again only as a later look at the same process. */
static bool
claim_rank(const struct rp_dump *dump, int32_t *snap)
{
	struct rp_import *import = dump->all->import;
	bool fresh;
	struct rank_owner *owner = rp_table_put(import->rank_owners, RP_KEY(dump->rank), &fresh);

	if (!fresh && (owner->pid != dump->pid ||
	               (owner->file != import->file && (!dump->pid || dump->rank < 0)))) {
		if (dump->rank >= 0)
			return rp_error("%s:%" PRIu64 ": a second process is given rank %d",
			                import->path, dump->place.line, dump->rank);
		return rp_error(
		    "%s:%" PRIu64
		    ": stacks of several processes, and nothing tells their ranks; put %%r for the "
		    "rank in the file name, as in 'bt/rank%%r.txt', or use mpirun --tag-output",
		    import->path, dump->place.line);
	}
	*snap = fresh ? 0 : owner->snap + 1;
	*owner = (struct rank_owner){dump->pid, *snap, import->file};
	return true;
}

static int
by_number(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct rp_dump_thread *)a)->number,
	                  ((const struct rp_dump_thread *)b)->number);
}

static bool
write_dump(struct rp_dump *dump)
{
	struct rp_dumps *all = dump->all;
	struct rp_id id = {0};
	int32_t snap = 0;

	if (!claim_rank(dump, &snap))
		return false;
	if (dump->rank >= 0)
		rp_id_set(&id, RP_RANK, dump->rank);
	all->attrs.n = 0;
	if (dump->host.n)
		rp_attr_add(&all->attrs, "host", dump->host);
	if (dump->pid)
		rp_attr_add_number(&all->attrs, "pid", dump->pid);
	if (!dump->threads.n)
		rp_attr_add(&all->attrs, "state", RP_STR("unreadable"));
	if (all->format->writes_procs)
		write_record(all, id, (struct rp_fields){.kind = RP_PROC}, snap);
	rp_sort(dump->threads.v, dump->threads.n, sizeof(*dump->threads.v), by_number, NULL);
	for (size_t i = 0; i < dump->threads.n; i++)
		if (dump->threads.v[i].frames.n)
			write_thread(all, id, &dump->threads.v[i], snap);
	all->any_stack |= dump->threads.n > 0;
	return true;
}

static void
clear(struct rp_dump *dump)
{
	for (size_t i = 0; i < dump->threads.n; i++)
		free_thread(&dump->threads.v[i]);
	free(dump->threads.v);
	rp_arena_free(&dump->arena);
	rp_buf_free(&dump->pending);
	*dump = (struct rp_dump){.all = dump->all, .rank = dump->rank, .place = dump->place};
}

bool
rp_dump_end(struct rp_dump *dump)
{
	bool ok =
	    dump->all->format->parse(dump, RP_STR("")) && (!dump->threads.n || write_dump(dump));

	if (dump->threads.n)
		clear(dump);
	return ok;
}

static struct rp_dump *
dump_of(struct rp_dumps *all, int32_t rank)
{
	struct rp_dump *dump = rp_table_put(all->by_rank, RP_KEY(rank), NULL);

	dump->all = all;
	dump->rank = rank;
	return dump;
}

/* "STACK TRACE FOR PROC [[7,1],5] (host, PID 811)", from mpirun --get-stack-traces. */
static bool
take_heading(struct rp_dumps *all, struct rp_str line)
{
	const char *close = rp_str_find(line, "] ("), *comma,
	           *pid = rp_str_find_last(line, ", PID ");
	struct rp_dump *dump;

	if (!close || !pid || pid < close + 3 ||
	    !(comma = rp_str_find_last(rp_str_between(line.p, close), ",")) ||
	    !rp_parse_index(rp_str_between(comma + 1, close), &all->announced))
		return true;
	if (!rp_dump_end(dump = dump_of(all, all->announced)))
		return false;
	dump->host = rp_arena_copy(&dump->arena, rp_str_between(close + 3, pid));
	line = rp_str_between(pid + strlen(", PID "), line.p + line.n);
	rp_take_index(&line, &dump->pid);
	return true;
}

static bool
take_line(void *context, const struct rp_rank_line *line)
{
	struct rp_dumps *all = context;
	int32_t rank = all->announced >= 0 ? all->announced
	               : line->rank >= 0   ? line->rank
	                                   : all->import->rank;
	struct rp_dump *dump;

	if (rp_str_find(line->text, "STACK TRACE FOR PROC ["))
		return take_heading(all, line->text);
	dump = dump_of(all, rank);
	dump->place = line->place;
	return !rp_str_trim(line->text).n || all->format->parse(dump, line->text);
}

/* A process that was looked at in vain still gets its proc record, so that reports name it. */
static bool
finish(struct rp_dump *dump)
{
	struct rp_import *import = dump->all->import;

	if (!rp_dump_end(dump))
		return false;
	if (dump->rank < 0 || !dump->all->format->writes_procs ||
	    (!dump->pid && dump->rank != import->rank) ||
	    rp_table_get(import->rank_owners, RP_KEY(dump->rank)))
		return true;
	return write_dump(dump);
}

bool
rp_import_dumps(struct rp_import *import, const struct rp_dump_format *format)
{
	struct rp_dumps all = {import, format, rp_table_create(sizeof(struct rp_dump)),
	                       .announced = -1};
	bool ok;

	if (!import->rank_owners)
		import->rank_owners = rp_table_create(sizeof(struct rank_owner));
	ok = rp_read_rank_lines(import, take_line, &all);
	if (!rp_table_count(all.by_rank))
		dump_of(&all, import->rank);
	for (size_t i = 0; i < rp_table_count(all.by_rank); i++) {
		ok = ok && finish(rp_table_at(all.by_rank, i));
		clear(rp_table_at(all.by_rank, i));
	}
	if (ok && !all.any_stack && !import->is_one_of_many)
		ok = rp_error("%s: has no stack in the form of %s", import->path,
		              format->looks_like);
	else if (ok && !all.any_stack)
		rp_rankset_add(&import->stackless, import->rank, import->rank);
	rp_table_destroy(all.by_rank);
	rp_buf_free(&all.text);
	rp_buf_free(&all.attrs);
	return ok;
}
