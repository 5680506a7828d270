#include "import/launcher_prefix.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "import/input.h"
#include "io/sniff.h"

struct splitter {
	bool (*take)(void *context, const struct rp_rank_line *line);
	void *context;
	struct rp_table
	    *stumps; /* for each rank, the start of a line that another's tag broke off */
	struct rp_place place;
	struct rp_buf plain;
};

/* Where a tag like "[1,5]<stdout>:" stands. */
struct tag {
	const char *start, *end;
	int32_t rank;
	bool is_stdout;
};

static bool
find_tag(struct rp_str text, struct tag *tag)
{
	for (const char *close; (close = rp_str_find(text, "]<std"));
	     text = rp_str_between(close + 1, text.p + text.n)) {
		struct rp_str before = rp_str_between(text.p, close),
		              after = rp_str_between(close, text.p + text.n);
		const char *comma = rp_str_find_last(before, ",");

		tag->start = rp_str_find_last(before, "[");
		tag->is_stdout = rp_str_skip(&after, "]<stdout>:");
		if ((tag->is_stdout || rp_str_skip(&after, "]<stderr>:")) && tag->start && comma &&
		    comma > tag->start &&
		    rp_parse_index(rp_str_between(comma + 1, close), &tag->rank)) {
			tag->end = after.p;
			return true;
		}
	}
	return false;
}

static bool
deliver(struct splitter *self, int32_t rank, struct rp_str text)
{
	return self->take(self->context, &(struct rp_rank_line){text, rank, self->place});
}

/* mpirun tags each piece as it comes, so only a line's last piece ends with the newline. */
static bool
split_tagged(struct splitter *self, struct rp_str line, struct tag tag)
{
	for (;;) {
		struct rp_buf *stump = rp_table_put(self->stumps, RP_KEY(tag.rank), NULL);
		struct rp_str rest = rp_str_between(tag.end, line.p + line.n);
		struct tag next;
		bool broken = find_tag(rest, &next);

		if (tag.is_stdout)
			rp_buf_add(stump, broken ? rp_str_between(rest.p, next.start) : rest);
		if (stump->n > RP_MAX_LINE)
			return rp_refuse_length(self->place, "line");
		if (!broken && tag.is_stdout) {
			rest = rp_buf_str(stump);
			stump->n = 0;
			return deliver(self, tag.rank, rest);
		}
		if (!broken)
			return true;
		tag = next;
	}
}

static bool
split(struct splitter *self, struct rp_str line)
{
	struct rp_str rest = line = rp_make_plain(&self->plain, line);
	struct tag tag;
	int32_t rank;
	bool bracket;

	if (find_tag(line, &tag))
		return split_tagged(self, line, tag);
	while (rp_str_skip(&rest, " "))
		continue;
	bracket = rp_str_skip(&rest, "[");
	if (!rp_take_index(&rest, &rank) || !rp_str_skip(&rest, bracket ? "] " : ":"))
		return deliver(self, -1, line);
	if (!bracket)
		rp_str_skip(&rest, " ");
	return deliver(self, rank, rest);
}

static bool
split_line(void *context, struct rp_str line, struct rp_place place)
{
	struct splitter *self = context;

	self->place = place;
	return split(self, line);
}

bool
rp_read_rank_lines(struct rp_import *import,
                   bool (*take)(void *context, const struct rp_rank_line *line), void *context)
{
	struct splitter self = {
	    take, context, rp_table_create(sizeof(struct rp_buf)), {import->path, 0}, {0}};
	bool ok = rp_read_lines(import, split_line, &self);

	for (size_t i = 0; i < rp_table_count(self.stumps); i++) {
		struct rp_buf *stump = rp_table_at(self.stumps, i);
		int32_t rank;

		memcpy(&rank, rp_table_key(stump).p, sizeof(rank));
		ok = ok && (!stump->n || deliver(&self, rank, rp_buf_str(stump)));
		rp_buf_free(stump);
	}
	rp_table_destroy(self.stumps);
	rp_buf_free(&self.plain);
	return ok;
}
