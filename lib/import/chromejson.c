/* Parses Chrome trace JSON with yajl, and accepts the ways in which real tools break its syntax. */
#include <inttypes.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "import/chromejson.h"
#include "import/input.h"

void
rp_chrome_event_free(struct rp_chrome_event *event)
{
	for (int i = 0; i < RP_CHROME_MEMBERS; i++)
		rp_buf_free(&event->text[i]);
	rp_buf_free(&event->attrs);
}

#ifndef RP_HAVE_YAJL

bool
rp_chrome_read(struct rp_import *import, struct rp_chrome_event *event, rp_chrome_taker *take,
               void *context)
{
	(void)event, (void)take, (void)context;
	return rp_error("%s: built without yajl; install libyajl-dev and build again",
	                import->path);
}

#else
#include <yajl/yajl_parse.h>

/* What the parser is directly inside. */
enum scope { OUTSIDE, TRACE, EVENTS, EVENT, ARGS, JOB, SCOPES };

/* Where the next value goes, if not to a member. */
enum { IGNORED = RP_CHROME_MEMBERS, TO_EVENTS, TO_ARGS, TO_JOB };

#define KEY(text, target)                                                                          \
	{                                                                                          \
		{text, sizeof(text) - 1}, target                                                   \
	}

static const struct key {
	struct rp_str name;
	int target;
} keys[SCOPES][9] = {
    [TRACE] = {KEY("traceEvents", TO_EVENTS), KEY("distributedInfo", TO_JOB),
               KEY("baseTimeNanoseconds", RP_CHROME_BASE_TIME),
               KEY("schemaVersion", RP_CHROME_SCHEMA), KEY("rankpipe", RP_CHROME_OURS)},
    [EVENT] = {KEY("ph", RP_CHROME_PH), KEY("ts", RP_CHROME_TS), KEY("dur", RP_CHROME_DUR),
               KEY("pid", RP_CHROME_PID), KEY("tid", RP_CHROME_TID), KEY("name", RP_CHROME_NAME),
               KEY("cat", RP_CHROME_CAT), KEY("args", TO_ARGS)},
    [ARGS] = {KEY("name", RP_CHROME_ARG_NAME), KEY("labels", RP_CHROME_ARG_LABELS),
              KEY("bytes", RP_CHROME_ARG_BYTES), KEY("dummy", RP_CHROME_ARG_DUMMY),
              KEY("avg ms", RP_CHROME_ARG_AVERAGE), KEY("id tuple", RP_CHROME_ARG_ID),
              KEY("call path", RP_CHROME_ARG_PATH), KEY("code at", RP_CHROME_ARG_PLACE)},
    [JOB] = {KEY("rank", RP_CHROME_RANK)},
};

struct parser {
	struct rp_import *import;
	struct rp_chrome_event *event;
	rp_chrome_taker *take;
	void *context;

	yajl_handle yajl;
	enum scope scope;
	size_t ignoring; /* how deep we are in a value of no interest */
	int target;
	bool is_bare, has_events;
	struct rp_buf attr; /* the key, if the value is also an attr */

	const char *piece, *counted; /* what yajl is reading, and how far its lines are counted */
	uint64_t lines, bytes;       /* before those */
	char last;                   /* of what is not white space */
	size_t unfinished;           /* bytes in the pieces since yajl last gave us text */
};

static struct rp_place
place_at(struct parser *self, const char *at)
{
	const char *newline;

	while (self->counted < at &&
	       (newline = memchr(self->counted, '\n', (size_t)(at - self->counted)))) {
		self->counted = newline + 1;
		self->lines++;
	}
	self->counted = at;
	return (struct rp_place){self->import->path, self->lines + 1};
}

/* The message gives the byte offset too, since a file may be a single line. */
static bool
bad_event(struct parser *self, const char *why)
{
	size_t at = yajl_get_bytes_consumed(self->yajl);
	char *text = rp_format("%s (before byte %" PRIu64 ")", why, self->bytes + at);
	bool goes_on =
	    rp_intake_bad_line(self->import->intake, place_at(self, self->piece + at), text);

	free(text);
	return goes_on;
}

static int
on_text(void *context, const char *text, size_t n)
{
	struct parser *self = context;
	struct rp_chrome_event *event = self->event;

	self->unfinished = 0;
	if (self->ignoring)
		return true;
	if (self->scope == EVENTS)
		return bad_event(self, "an event is not an object");
	if (self->target == RP_CHROME_OURS && self->has_events &&
	    !rp_chrome_has(event, RP_CHROME_OURS)) {
		rp_warn("%s: \"rankpipe\" has been moved after the events, so their attrs are lost",
		        self->import->path);
	}
	if (self->target < RP_CHROME_MEMBERS) {
		event->text[self->target].n = 0;
		rp_buf_add(&event->text[self->target], (struct rp_str){text, n});
		event->present |= UINT32_C(1) << self->target;
	}
	if (self->attr.n)
		rp_attr_add_escaped(&event->attrs, rp_buf_cstr(&self->attr),
		                    (struct rp_str){text, n});
	return true;
}

static int
on_string(void *context, const unsigned char *text, size_t n)
{
	return on_text(context, (const char *)text, n);
}

/* Keys are too short for a call of memcmp to pay. */
static inline bool
is_same(const char *a, const char *b, size_t n)
{
	while (n > 0 && a[n - 1] == b[n - 1])
		n--;
	return n == 0;
}

static int
on_key(void *context, const unsigned char *text, size_t n)
{
	struct parser *self = context;
	struct rp_str name = {(const char *)text, n};

	if (self->ignoring)
		return true;
	self->target = IGNORED;
	self->attr.n = 0;
	if (self->scope == ARGS && rp_chrome_has(self->event, RP_CHROME_OURS) &&
	    !rp_str_find(name, " "))
		rp_buf_add(&self->attr, name);
	for (const struct key *key = keys[self->scope]; key->name.n; key++)
		if (key->name.n == n && is_same(key->name.p, name.p, n)) {
			self->target = key->target;
			break;
		}
	return true;
}

static bool
ignore_deeper(struct parser *self)
{
	return ++self->ignoring <= RP_MAX_DEPTH ||
	       rp_error("%s:%" PRIu64 ": the JSON is nested deeper than the limit of %d",
	                self->import->path,
	                place_at(self, self->piece + yajl_get_bytes_consumed(self->yajl)).line,
	                RP_MAX_DEPTH);
}

static int
on_object(void *context)
{
	struct parser *self = context;

	if (self->ignoring || (self->scope != OUTSIDE && self->scope != EVENTS &&
	                       self->target != TO_ARGS && self->target != TO_JOB))
		return ignore_deeper(self);
	if (self->scope == EVENTS) {
		self->scope = EVENT;
		self->event->present &= ~UINT32_C(0) << RP_CHROME_BASE_TIME;
		self->event->attrs.n = 0;
	} else {
		self->scope = self->scope == OUTSIDE ? TRACE : self->scope == EVENT ? ARGS : JOB;
		self->event->present |= (uint32_t)(self->scope == JOB) << RP_CHROME_JOB;
	}
	return true;
}

static int
on_array(void *context)
{
	struct parser *self = context;

	if (self->ignoring ||
	    (self->scope != OUTSIDE && (self->scope != TRACE || self->target != TO_EVENTS)))
		return (self->ignoring || self->scope != EVENTS ||
		        bad_event(self, "an event is not an object")) &&
		       ignore_deeper(self);
	self->is_bare = self->scope == OUTSIDE;
	self->has_events = true;
	self->scope = EVENTS;
	return true;
}

static int
on_end(void *context)
{
	static const enum scope outer[SCOPES] = {
	    [EVENTS] = TRACE, [EVENT] = EVENTS, [ARGS] = EVENT, [JOB] = TRACE};
	struct parser *self = context;
	enum scope ended = self->scope;
	const char *fault = NULL;

	if (self->ignoring) {
		self->ignoring--;
		return true;
	}
	self->scope = ended == EVENTS && self->is_bare ? OUTSIDE : outer[ended];
	self->target = IGNORED;
	self->attr.n = 0;
	return ended != EVENT || (self->take(self->context, self->event, &fault) &&
	                          (!fault || bad_event(self, fault)));
}

/* yajl does not check what its own allocator returns. */
static void *
resize(void *unused, void *old, size_t size)
{
	(void)unused;
	return rp_resize(old, size, 1);
}

static void *
allocate(void *unused, size_t size)
{
	return resize(unused, NULL, size);
}

static void
release(void *unused, void *block)
{
	(void)unused;
	free(block);
}

/* Tools copy names into their files unchecked, so strings may be any bytes. */
static void
start(struct parser *self)
{
	static const yajl_callbacks callbacks = {.yajl_number = on_text,
	                                         .yajl_string = on_string,
	                                         .yajl_map_key = on_key,
	                                         .yajl_start_map = on_object,
	                                         .yajl_end_map = on_end,
	                                         .yajl_start_array = on_array,
	                                         .yajl_end_array = on_end};

	if (self->yajl)
		yajl_free(self->yajl);
	self->yajl =
	    yajl_alloc(&callbacks, &(yajl_alloc_funcs){allocate, resize, release, NULL}, self);
	self->scope = OUTSIDE;
	self->target = IGNORED;
	yajl_config(self->yajl, yajl_dont_validate_strings, 1);
	yajl_config(self->yajl, yajl_allow_multiple_values, 1);
}

static yajl_status
feed(struct parser *self, struct rp_str text)
{
	return yajl_parse(self->yajl, (const unsigned char *)text.p, text.n);
}

static void
note_last(struct parser *self, struct rp_str text)
{
	if ((text = rp_str_trim(text)).n)
		self->last = text.p[text.n - 1];
}

/*
 * Tools that end each event with a comma leave one before the bracket, and others write no commas
 * at all. Starts a new parser at such a place.
 */
static bool
passes_wrong_comma(struct parser *self, struct rp_str *piece)
{
	size_t at = yajl_get_bytes_consumed(self->yajl);

	if (self->scope != EVENTS || self->ignoring || !at || at > piece->n ||
	    (piece->p[at - 1] != ']' && piece->p[at - 1] != '{'))
		return false;
	note_last(self, rp_str_head(*piece, at - 1));
	if (self->last != (piece->p[at - 1] == ']' ? ',' : '}'))
		return false;
	*piece = rp_str_from(*piece, at - 1);
	self->bytes += at - 1;
	self->piece = piece->p;
	start(self);
	return feed(self, self->is_bare ? RP_STR("[") : RP_STR("{\"traceEvents\":[")) ==
	       yajl_status_ok;
}

static bool
refuse(struct parser *self, struct rp_str piece)
{
	size_t at = RP_MIN(yajl_get_bytes_consumed(self->yajl), piece.n);
	unsigned char *why = yajl_get_error(self->yajl, 0, NULL, 0);

	rp_error("%s:%" PRIu64 ": not JSON near byte %" PRIu64 ": %.*s", self->import->path,
	         place_at(self, piece.p + at).line, self->bytes + at,
	         RP_FMT(rp_str_trim(rp_str((char *)why))));
	yajl_free_error(self->yajl, why);
	return false;
}

/* Whether TEXT is an event a line, without even the opening bracket. */
static bool
starts_with_event(struct rp_str text)
{
	struct rp_str line;

	text = rp_str_trim(text);
	line = rp_str_cut(&text, '\n');
	return rp_str_starts(line, "{") && rp_str_find(line, "\"ph\"") &&
	       !rp_str_find(line, "\"traceEvents\"");
}

static bool
take_piece(void *context, struct rp_str piece)
{
	struct parser *self = context;
	yajl_status status;

	if (!self->bytes && rp_str_skip(&piece, "\xef\xbb\xbf"))
		self->bytes = 3;
	if (!self->piece && starts_with_event(piece))
		feed(self, RP_STR("["));
	self->piece = self->counted = piece.p;
	self->unfinished += piece.n;
	while ((status = feed(self, piece)) == yajl_status_error)
		if (!passes_wrong_comma(self, &piece))
			return refuse(self, piece);
	if (status != yajl_status_ok)
		return false;
	place_at(self, piece.p + piece.n);
	note_last(self, piece);
	self->bytes += piece.n;
	return self->unfinished <= RP_MAX_LINE ||
	       rp_refuse_length((struct rp_place){self->import->path, self->lines + 1}, "value");
}

/* The format lets a bare array go without its closing bracket, and nothing else. */
static bool
check_end(struct parser *self)
{
	bool between_events =
	    self->scope == EVENTS && self->is_bare && !self->ignoring && strchr("[},", self->last);

	if (self->scope != OUTSIDE && !between_events)
		rp_intake_cut_short(self->import->intake,
		                    (struct rp_place){self->import->path, self->lines + 1},
		                    "the JSON is cut short");
	return self->has_events ||
	       rp_error("%s: the JSON has no traceEvents, so it is not a Chrome trace",
	                self->import->path);
}

bool
rp_chrome_read(struct rp_import *import, struct rp_chrome_event *event, rp_chrome_taker *take,
               void *context)
{
	struct parser self = {.import = import, .event = event, .take = take, .context = context};
	bool ok;

	start(&self);
	ok = rp_read_pieces(import, take_piece, &self) && check_end(&self);
	yajl_free(self.yajl);
	rp_buf_free(&self.attr);
	return ok;
}
#endif
