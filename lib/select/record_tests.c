/* Decides whether a record is selected, clips it, and rewrites its path. */
#include "select/record_tests.h"

/* The results of the tests on an id, as cached in its memo. */
enum { TESTED = 1, SOME_RANKS = 2, ALL_RANKS = 4, THREAD = 8, NO_THREAD = 16 };

/* A record, or part of one, on its way out. */
struct piece {
	const struct rp_record *rec;
	struct rp_str id, path;
	int64_t time, value;
	bool lacks_start, lacks_end, lacks_leaf, edited;
};

void
rp_picker_start(struct rp_picker *picker, const struct rp_selection *selection,
                struct rp_parent_spans *parents)
{
	*picker = (struct rp_picker){.selection = selection, .parents = parents};
	if (selection->paths.match.n || rp_path_rules_reshape(&selection->paths))
		picker->reshaper = rp_reshaper_create(&selection->paths);
	rp_buf_add(&picker->word, rp_buf_str(&selection->kinds));
	for (int kind = 0; kind < RP_UNKNOWN; kind++)
		picker->kinds[kind] = !picker->word.n || rp_str_among(rp_str(rp_kind_names[kind]),
		                                                      rp_buf_cstr(&picker->word));
}

void
rp_picker_end(struct rp_picker *picker)
{
	struct rp_buf *buffers[] = {&picker->lines, &picker->id,   &picker->set,
	                            &picker->attrs, &picker->path, &picker->word};

	for (size_t i = 0; i < RP_COUNT(buffers); i++)
		rp_buf_free(buffers[i]);
	if (picker->reshaper)
		rp_reshaper_destroy(picker->reshaper);
	rp_rankset_free(&picker->inside);
	rp_rankset_free(&picker->outside);
}

static bool
is_cost(enum rp_kind kind)
{
	return rp_kind_is(kind, RP_KIND_COST | RP_KIND_REDUCED);
}

/* Whether REC tells of a whole process or run, which percentages refer to. */
static inline bool
is_about_whole_run(const struct rp_record *rec)
{
	return rp_kind_is(rec->kind, RP_KIND_DESCRIPTION) ||
	       (rp_kind_is(rec->kind, RP_KIND_HAS_TOTAL) && !rec->path.n);
}

/* A count, bytes or a message go to only one piece of a clipped span, and never to a caller. */
static bool
keeps_attr(const struct piece *piece, struct rp_str key)
{
	if (piece->lacks_leaf)
		return !rp_str_among(key, "calls bytes open");
	return !(piece->lacks_start && rp_str_among(key, "calls bytes send seq")) &&
	       !(piece->lacks_end && rp_str_among(key, "open recv seq"));
}

static struct rp_str
attrs_of(struct rp_picker *picker, const struct piece *piece)
{
	struct rp_str rest = piece->rec->attrs;

	if (!piece->lacks_start && !piece->lacks_end && !piece->lacks_leaf)
		return rest;
	picker->attrs.n = 0;
	while (rest.n) {
		struct rp_str attr = rp_str_cut(&rest, ' '), value = attr;

		if (!attr.n || !keeps_attr(piece, rp_str_cut(&value, '=')))
			continue;
		rp_buf_adds(&picker->attrs, picker->attrs.n ? " " : "");
		rp_buf_add(&picker->attrs, attr);
	}
	if (piece->lacks_start && piece->rec->kind == RP_SPAN)
		rp_attr_add_number(&picker->attrs, "calls", 0);
	return rp_buf_str(&picker->attrs);
}

static void
write_piece(struct rp_picker *picker, const struct piece *piece)
{
	const struct rp_record *rec = piece->rec;
	struct rp_record changed;

	picker->found |=
	    !is_about_whole_run(rec) || picker->selection->kinds.n ||
	    (!picker->reshaper && !picker->selection->threads.n && !picker->selection->min_time &&
	     (rec->timed || !picker->selection->windowed));
	if (!piece->edited) {
		rp_buf_add(&picker->lines, rec->line);
		return;
	}
	changed = *rec;
	changed.column[RP_COLUMN_ID] = piece->id;
	changed.path = piece->path;
	changed.attrs = attrs_of(picker, piece);
	rp_record_format_retimed(&picker->lines, &changed, piece->time, piece->value);
}

static void
note_parent(struct rp_parent_spans *parents, struct rp_shaped *shaped)
{
	struct rp_parent_span *parent;

	pthread_mutex_lock(&parents->lock);
	parent = rp_table_put(parents->paths, shaped->path, NULL);
	parent->inherits |= shaped->lost_leaf && shaped->path.n;
	parent->has_spans |= !shaped->lost_leaf;
	pthread_mutex_unlock(&parents->lock);
	shaped->noted = true;
}

/* The last frame of a peak is its allocation, not a caller. */
static bool
reshape_peak(struct rp_picker *picker, struct piece *piece)
{
	const char *last = memrchr(piece->path.p, ';', piece->path.n);
	struct rp_str callers = rp_str_between(piece->path.p, last ? last : piece->path.p);
	const struct rp_shaped *shaped = rp_reshape(picker->reshaper, callers);

	picker->path.n = 0;
	rp_buf_add(&picker->path, shaped->path);
	rp_buf_add(&picker->path, rp_str_from(piece->path, callers.n + (last && !shaped->path.n)));
	piece->path = rp_buf_str(&picker->path);
	piece->edited = true;
	return !shaped->outside;
}

/* Reduced records hold maxima that include their children, so we can only drop the deeper ones. */
static bool
reshape_reduced(const struct rp_picker *picker, const struct rp_record *rec,
                const struct rp_shaped *shaped)
{
	const struct rp_path_rules *rules = &picker->selection->paths;

	if (!shaped->changed)
		return true;
	if (rules->under || rules->drop.n || rules->rename.n)
		rp_block_fail(rec->block,
		              "stat and diff records hold maxima, which cannot be moved to "
		              "another path; reshape the run before reducing it");
	return false;
}

/* Returns false if nothing is left of the piece. */
static bool
reshape(struct rp_picker *picker, struct piece *piece)
{
	const struct rp_path_rules *rules = &picker->selection->paths;
	enum rp_kind kind = piece->rec->kind;
	struct rp_shaped *shaped;

	if (!rp_kind_is(kind, RP_KIND_CALL_PATH) || is_about_whole_run(piece->rec))
		return true;
	if (kind == RP_PEAK)
		return reshape_peak(picker, piece);
	shaped = rp_reshape(picker->reshaper, piece->path);
	if (rp_kind_is(kind, RP_KIND_REDUCED))
		return reshape_reduced(picker, piece->rec, shaped);
	if (kind == RP_SPAN && !shaped->noted && (rules->depth || rules->drop.n))
		note_parent(picker->parents, shaped);
	if (shaped->outside || (shaped->lost_leaf && (kind == RP_SPAN || kind == RP_VAR)))
		return false;
	piece->edited |= shaped->changed;
	piece->lacks_leaf = shaped->lost_leaf;
	/* A sample without a path would be idle. */
	piece->path = kind == RP_SAMPLE && shaped->lost_leaf && !shaped->path.n ? RP_STR(RP_UNNAMED)
	                                                                        : shaped->path;
	return true;
}

static inline void
emit(struct rp_picker *picker, struct piece piece)
{
	if (!rp_path_rules_reshape(&picker->selection->paths) || reshape(picker, &piece))
		write_piece(picker, &piece);
}

/* Emits the part of WHOLE, which lasts until END, that lies between FROM and TO, if any. */
static void
emit_between(struct rp_picker *picker, struct piece whole, rp_sum end, rp_sum from, rp_sum to)
{
	whole.lacks_start = from > whole.time;
	whole.lacks_end = to < end;
	whole.edited = true;
	whole.time = (int64_t)RP_MAX(from, whole.time);
	whole.value = (int64_t)(RP_MIN(to, end) - whole.time);
	if (RP_MIN(to, end) > whole.time)
		emit(picker, whole);
}

/* Emits what lies inside the window or, if inverted, outside. */
static void
emit_windowed(struct rp_picker *picker, struct piece piece)
{
	const struct rp_selection *selection = picker->selection;
	const struct rp_record *rec = piece.rec;
	rp_sum from = selection->times.start, end = (rp_sum)rec->time + RP_MAX(rec->value, 0);
	rp_sum to =
	    selection->times.end == INT64_MAX ? (rp_sum)INT64_MAX * 2 : selection->times.end;
	bool inside = rec->time >= from && rec->time < to;

	if (!rec->timed || rec->kind == RP_PROF || (rec->kind == RP_PROC && !rec->valued)) {
		inside = !is_cost(rec->kind);
		picker->timeless += !inside && !selection->invert;
	} else if (((rec->time < from && end > from) || (rec->time < to && end > to)) &&
	           from < to && rp_record_duration(rec)) {
		if (selection->invert) {
			emit_between(picker, piece, end, rec->time, from);
			if (to < end)
				emit_between(picker, piece, end, to, end);
		} else {
			emit_between(picker, piece, end, from, to);
		}
		return;
	}
	if (inside != selection->invert)
		emit(picker, piece);
}

/* Fills the picker's two sets with the ranks of ID that are and are not selected. */
static void
split_ranks(struct rp_picker *picker, const struct rp_id *id)
{
	rp_rankset_clear(&picker->inside);
	rp_rankset_clear(&picker->outside);
	rp_id_add_ranks(id, &picker->inside);
	rp_rankset_add_set(&picker->outside, rp_rankset_tidy(&picker->inside));
	rp_rankset_intersect(&picker->inside, &picker->selection->ranks);
	rp_rankset_subtract(rp_rankset_tidy(&picker->outside), &picker->selection->ranks);
}

static size_t
test_id(struct rp_picker *picker, const struct rp_id *id)
{
	const struct rp_selection *selection = picker->selection;
	const struct rp_id_part *thread = &id->part[RP_THREAD];
	bool on_gpu = id->part[RP_GPUDEVICE].present || id->part[RP_GPUCONTEXT].present ||
	              id->part[RP_GPUSTREAM].present;
	size_t tests = TESTED | SOME_RANKS | ALL_RANKS;

	if (selection->ranks.n) {
		split_ranks(picker, id);
		tests = TESTED | (picker->inside.n ? SOME_RANKS : 0) |
		        (picker->outside.n ? 0 : ALL_RANKS);
	}
	if (!selection->threads.n ||
	    ((thread->present || !on_gpu) && rp_rankset_has(&selection->threads, thread->logical)))
		tests |= THREAD;
	return tests | (!thread->present && !on_gpu ? NO_THREAD : 0);
}

/* The tests that take a record whole or not at all. */
static inline bool
passes(struct rp_picker *picker, const struct rp_record *rec, size_t tests)
{
	const struct rp_selection *selection = picker->selection;

	if (!(tests & SOME_RANKS) ||
	    !(tests & THREAD || (tests & NO_THREAD && !is_cost(rec->kind))))
		return false;
	if (rec->kind == RP_UNKNOWN
	        ? picker->word.n && !rp_str_among(rec->column[RP_COLUMN_KIND], picker->word.p)
	        : !picker->kinds[rec->kind])
		return false;
	if (rec->kind == RP_SPAN && rec->value < selection->min_time &&
	    rp_attrs_mean_time(rec->attrs))
		return false;
	return !selection->paths.match.n || is_about_whole_run(rec) ||
	       rp_reshape(picker->reshaper, rec->path)->matches;
}

static struct piece
piece_for(struct rp_picker *picker, struct piece piece, const struct rp_rankset *ranks)
{
	struct rp_id id = *piece.rec->id;

	rp_id_set_ranks(&id, ranks, &picker->set);
	picker->id.n = 0;
	rp_id_format(&picker->id, &id);
	piece.id = rp_buf_str(&picker->id);
	piece.edited = true;
	return piece;
}

static void
emit_picked(struct rp_picker *picker, const struct rp_record *rec, bool passed, bool all_ranks)
{
	const struct rp_selection *selection = picker->selection;
	struct piece piece = {rec,        rec->column[RP_COLUMN_ID], rec->path, rec->time,
	                      rec->value, .edited = !rec->line.n};

	if (!passed) {
		emit(picker, piece);
		return;
	}
	if (!all_ranks && rec->kind == RP_STAT) {
		rp_block_fail(rec->block,
		              "a stat is a sum over its ranks, so --rank cannot take some "
		              "of them; select from the run before reducing it");
		return;
	}
	if (!all_ranks) {
		split_ranks(picker, rec->id);
		if (selection->invert)
			emit(picker, piece_for(picker, piece, &picker->outside));
		piece = piece_for(picker, piece, &picker->inside);
	}
	if (selection->windowed)
		emit_windowed(picker, piece);
	else if (!selection->invert)
		emit(picker, piece);
}

void
rp_pick(struct rp_picker *picker, const struct rp_record *rec)
{
	bool passed;

	if (!(*rec->memo & TESTED))
		*rec->memo |= test_id(picker, rec->id);
	passed = passes(picker, rec, *rec->memo);
	if (passed || picker->selection->invert)
		emit_picked(picker, rec, passed, *rec->memo & ALL_RANKS);
}
