#include <errno.h>
#include <signal.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <rankpipe/diag.h>
#include <rankpipe/writer.h>

#include "base/alloc.h"
#include "base/file.h"
#include "record/target.h"

enum { BUFFER_SIZE = 128 << 10, DIRECT_FROM = 32 << 10 };

struct rp_writer {
	char *name;
	struct rp_target target;
	enum rp_content content;
	bool owns_target, failed;
	struct rp_buf pending, packed, id, ranks;
	z_stream *gzip;
};

static bool
fail(struct rp_writer *out, const char *why)
{
	if (!out->failed)
		rp_error("%s: %s", out->name, why);
	out->failed = true;
	return false;
}

static void
put_raw(struct rp_writer *out, struct rp_str bytes)
{
	if (out->failed || rp_write_all(out->target.fd, bytes))
		return;
	if (errno == EPIPE && out->target.fd == STDOUT_FILENO) { /* We were told to ignore it. */
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	fail(out, strerror(errno));
}

/* FLUSH is one of zlib's values. */
static bool
put(struct rp_writer *out, struct rp_str text, int flush)
{
	z_stream *z = out->gzip;

	if (!z) {
		put_raw(out, text);
		return !out->failed;
	}
	z->next_in = (const Bytef *)text.p;
	z->avail_in = (uInt)text.n;
	do {
		z->next_out = (Bytef *)rp_buf_room(&out->packed, BUFFER_SIZE);
		z->avail_out = BUFFER_SIZE;
		deflate(z, flush);
		put_raw(out, (struct rp_str){out->packed.p, BUFFER_SIZE - z->avail_out});
	} while (z->avail_out == 0);
	return !out->failed;
}

static bool
drain(struct rp_writer *out, int flush)
{
	struct rp_str text = rp_buf_str(&out->pending);

	out->pending.n = 0;
	return put(out, text, flush);
}

bool
rp_writer_flush(struct rp_writer *out)
{
	/* Nobody reads a file before it has its name. */
	return out->target.path ? !out->failed : drain(out, Z_SYNC_FLUSH);
}

static bool
drain_if_full(struct rp_writer *out)
{
	return out->pending.n < BUFFER_SIZE ? !out->failed : drain(out, Z_NO_FLUSH);
}

bool
rp_write_text(struct rp_writer *out, struct rp_str text)
{
	if (text.n >= DIRECT_FROM)
		return drain(out, Z_NO_FLUSH) && put(out, text, Z_NO_FLUSH);
	rp_buf_add(&out->pending, text);
	return drain_if_full(out);
}

bool
rp_write_buf(struct rp_writer *out, struct rp_buf *text)
{
	bool ok = rp_write_text(out, rp_buf_str(text));

	text->n = 0;
	return ok;
}

void
rp_writer_sink(void *out, struct rp_str text)
{
	rp_write_text(out, text);
}

bool
rp_write(struct rp_writer *out, const struct rp_record *rec)
{
	return rp_write_text(out, rec->line);
}

bool
rp_write_fields(struct rp_writer *out, const struct rp_fields *fields)
{
	size_t start = out->pending.n;

	rp_fields_format(&out->pending, fields);
	if (out->pending.n - start > RP_MAX_LINE + 1)
		return fail(out, "a record would be longer than the limit of 16 MiB");
	return drain_if_full(out);
}

bool
rp_write_for(struct rp_writer *out, struct rp_id id, const struct rp_rankset *ranks,
             struct rp_fields fields)
{
	if (ranks)
		rp_id_set_ranks(&id, ranks, &out->ranks);
	out->id.n = 0;
	rp_id_format(&out->id, &id);
	fields.id = rp_buf_str(&out->id);
	return rp_write_fields(out, &fields);
}

bool
rp_printf(struct rp_writer *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rp_buf_vprintf(&out->pending, format, args);
	va_end(args);
	return drain_if_full(out);
}

static struct rp_writer *
create(struct rp_target target, const char *name, enum rp_content content, bool compress)
{
	struct rp_writer *out = rp_alloc(1, sizeof(*out));

	out->name = rp_strdup(rp_str(name));
	out->target = target;
	out->content = content;
	if (compress) {
		out->gzip = rp_alloc(1, sizeof(*out->gzip));
		if (deflateInit2(out->gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8,
		                 Z_DEFAULT_STRATEGY) != Z_OK) {
			free(out->gzip);
			out->gzip = NULL;
			fail(out, "out of memory");
		}
	}
	if (content == RP_RECORDS) {
		rp_write_text(out, RP_STR(RP_BEGIN_LINE "\n"));
		rp_writer_flush(out);
	}
	return out;
}

struct rp_writer *
rp_writer_on(int fd, const char *name, enum rp_content content)
{
	return create((struct rp_target){.fd = fd}, name, content,
	              rp_str_ends(rp_str(name), ".gz"));
}

struct rp_writer *
rp_writer_open(const char *path, enum rp_content content)
{
	struct rp_target target;
	struct rp_writer *out;

	if (!path || strcmp(path, "-") == 0) {
		rp_widen_pipe(STDOUT_FILENO);
		return rp_writer_on(STDOUT_FILENO, "stdout", content);
	}
	if (!rp_target_open(&target, path)) {
		rp_error("%s: %s", path, strerror(errno));
		return NULL;
	}
	out = create(target, path, content, rp_str_ends(rp_str(path), ".gz"));
	out->owns_target = true;
	return out;
}

static void
close_target(struct rp_writer *out, enum rp_outcome outcome)
{
	const char *suffix = out->failed || outcome == RP_FAILED ? NULL
	                     : outcome == RP_INCOMPLETE          ? ".partial"
	                                                         : "";
	bool set_aside = out->target.path && suffix && *suffix;

	if (!rp_target_close(&out->target, suffix))
		fail(out, strerror(errno));
	else if (set_aside)
		rp_info(RP_NORMAL, "the incomplete result is kept as %s.partial", out->name);
}

bool
rp_writer_close(struct rp_writer *out, enum rp_outcome outcome)
{
	bool ok;

	if (outcome == RP_WHOLE && out->content == RP_RECORDS)
		rp_write_text(out, RP_STR(RP_END_LINE "\n"));
	drain(out, Z_FINISH);
	if (out->owns_target)
		close_target(out, outcome);
	ok = !out->failed;
	if (out->gzip)
		deflateEnd(out->gzip);
	rp_buf_free(&out->pending);
	rp_buf_free(&out->packed);
	rp_buf_free(&out->id);
	rp_buf_free(&out->ranks);
	free(out->gzip);
	free(out->name);
	free(out);
	return ok;
}
