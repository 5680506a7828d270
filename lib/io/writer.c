/* Buffers, compresses and writes output. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>
#include <rankpipe/writer.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/parallel.h"
#include "io/atomic_file.h"
#include "io/gzip.h"

enum {
	BUFFER_SIZE = 128 << 10,
	DIRECT_FROM = 32 << 10,
	BLOCKS_AT_ONCE = 16,
	BEHIND_SIZE = 1 << 20
};

struct rp_writer {
	char *name;
	struct rp_target target;
	enum rp_content content;
	bool owns_target, compressed, has_allocated;
	atomic_bool failed;
	size_t full; /* how much may be pending */
	struct rp_buf pending, id, ranks;

	/* Text that another thread writes while the caller makes more. */
	bool writes_behind;
	struct rp_buf behind;
	pthread_t thread;

	/* For compressing. */
	int threads;
	const struct rp_codec *codec;
	enum rp_gzip_level level;
	struct rp_str portions[BLOCKS_AT_ONCE];
	struct rp_buf blocks[BLOCKS_AT_ONCE];
};

static bool
fail(struct rp_writer *out, const char *why)
{
	if (!atomic_exchange(&out->failed, true))
		rp_error("%s: %s", out->name, why);
	return false;
}

static void
put_raw(struct rp_writer *out, struct rp_str bytes)
{
	if (out->failed || rp_write_all(out->target.fd, bytes))
		return;
	if (errno == EPIPE && out->target.fd == STDOUT_FILENO) { /* SIGPIPE is being ignored. */
		signal(SIGPIPE, SIG_DFL);
		raise(SIGPIPE);
	}
	fail(out, strerror(errno));
}

static void
pack_block(void *context, size_t task, int worker)
{
	struct rp_writer *out = context;

	(void)worker;
	rp_gzip_pack(out->codec, &out->blocks[task], out->portions[task], out->level);
}

/* Empty TEXT makes one block. */
static void
put_packed(struct rp_writer *out, struct rp_str text)
{
	do {
		size_t count = 0;

		do {
			out->portions[count] = rp_gzip_portion(text);
			text = rp_str_from(text, out->portions[count].n);
		} while (++count < BLOCKS_AT_ONCE && text.n);
		rp_parallel_for(out->threads, count, pack_block, out);
		for (size_t i = 0; i < count; i++)
			put_raw(out, rp_buf_str(&out->blocks[i]));
	} while (text.n);
}

static void
put(struct rp_writer *out, struct rp_str text)
{
	if (out->compressed && text.n)
		put_packed(out, text);
	else
		put_raw(out, text);
}

static void *
put_behind(void *context)
{
	struct rp_writer *out = context;

	put(out, rp_buf_str(&out->behind));
	return NULL;
}

static void
catch_up(struct rp_writer *out)
{
	if (out->behind.n)
		pthread_join(out->thread, NULL);
	out->behind.n = 0;
}

static bool
drain(struct rp_writer *out)
{
	catch_up(out);
	put(out, rp_buf_str(&out->pending));
	out->pending.n = 0;
	return !out->failed;
}

/* Holds back a gzip block that may still grow, so that block boundaries depend only on the text. */
static void
make_room(struct rp_writer *out)
{
	struct rp_buf full = out->pending;
	struct rp_str left = out->compressed ? rp_buf_str(&full) : RP_STR("");

	while (left.n > RP_GZIP_TEXT)
		left = rp_str_from(left, rp_gzip_portion(left).n);
	catch_up(out);
	out->pending = out->behind;
	rp_buf_add(&out->pending, left);
	out->behind = full;
	out->behind.n -= left.n;
	if (!out->writes_behind || pthread_create(&out->thread, NULL, put_behind, out) != 0) {
		put_behind(out);
		out->behind.n = 0;
	}
}

bool
rp_writer_flush(struct rp_writer *out)
{
	/* Nobody reads a file before it has its name. */
	return out->target.path ? !out->failed : drain(out);
}

void
rp_writer_use_threads(struct rp_writer *out, int threads)
{
	struct stat st;

	catch_up(out);
	out->threads = threads;
	out->writes_behind = threads > 1 && fstat(out->target.fd, &st) == 0 && S_ISREG(st.st_mode);
	if (out->compressed)
		out->full = (size_t)(threads > 1 ? BLOCKS_AT_ONCE : 2) * RP_GZIP_TEXT;
	else
		out->full = out->writes_behind ? BEHIND_SIZE : BUFFER_SIZE;
}

void
rp_writer_use_codec(struct rp_writer *out, const struct rp_codec *codec)
{
	out->codec = codec;
}

void
rp_writer_compress_harder(struct rp_writer *out, bool harder)
{
	catch_up(out);
	out->level = harder ? RP_GZIP_SMALL : RP_GZIP_FAST;
}

/* ext4 flushes a file that replaces another, in case the power fails, but not if it was allocated.
 */
void
rp_writer_expect(struct rp_writer *out, size_t bytes)
{
	off_t offset = lseek(out->target.fd, 0, SEEK_CUR);
	struct stat old;

	if (bytes < BEHIND_SIZE || offset < 0 || out->compressed ||
	    (out->target.path && stat(out->target.path, &old) == 0 && old.st_size > 0))
		return;
	fallocate(out->target.fd, FALLOC_FL_KEEP_SIZE, offset, (off_t)bytes);
	out->has_allocated = true;
}

static bool
drain_if_full(struct rp_writer *out)
{
	if (out->pending.n >= out->full)
		make_room(out);
	return !out->failed;
}

bool
rp_write_text(struct rp_writer *out, struct rp_str text)
{
	if (text.n >= DIRECT_FROM && !out->compressed) {
		drain(out);
		put_raw(out, text);
		return !out->failed;
	}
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
create(struct rp_target target, const char *name, enum rp_content content)
{
	struct rp_writer *out = rp_alloc(1, sizeof(*out));

	out->name = rp_strdup(rp_str(name));
	out->target = target;
	out->content = content;
	out->compressed = rp_str_ends(rp_str(name), ".gz");
	out->codec = rp_codecs[0];
	out->level = RP_GZIP_FAST;
	rp_writer_use_threads(out, 1);
	if (content == RP_RECORDS) {
		rp_write_text(out, RP_STR(RP_BEGIN_LINE "\n"));
		rp_writer_flush(out);
	}
	return out;
}

struct rp_writer *
rp_writer_on(int fd, const char *name, enum rp_content content)
{
	return create((struct rp_target){.fd = fd}, name, content);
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
	out = create(target, path, content);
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

	if (out->has_allocated && out->target.path) /* This frees what was not needed. */
		(void)!ftruncate(out->target.fd, lseek(out->target.fd, 0, SEEK_CUR));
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
	drain(out);
	if (out->compressed && !out->blocks[0].n) /* A file of no bytes is not gzip. */
		put_packed(out, RP_STR(""));
	if (out->owns_target)
		close_target(out, outcome);
	ok = !out->failed;
	for (int i = 0; i < BLOCKS_AT_ONCE; i++)
		rp_buf_free(&out->blocks[i]);
	rp_buf_free(&out->pending);
	rp_buf_free(&out->behind);
	rp_buf_free(&out->id);
	rp_buf_free(&out->ranks);
	free(out->name);
	free(out);
	return ok;
}
