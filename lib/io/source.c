/* Reads a file, a pipe or gzip as chunks of whole lines. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/file.h"
#include "io/gzip.h"
#include "io/scan.h"
#include "io/source.h"

enum {
	CHUNK_SIZE = 256 << 10,
	MAP_FROM = 1 << 20, /* smaller files are quicker to read */
	RELEASE_STEP = 2 << 20,
	PACKED_SIZE = 64 << 10,
	BOMB_FROM = 2 * RP_MAX_LINE,
	BOMB_RATIO = 500, /* a usual record, repeated, reaches 350 */
};

#define SHRANK "the file shrank while it was read"

struct rp_source {
	char *name, *error;
	int fd;
	int64_t origin;
	uint64_t size, consumed, unpacked;
	struct rp_source_tuning tuning;
	bool started, ended, cut;
	struct rp_buf pending; /* text that was read but not handed out */

	const char *map;
	size_t released;

	z_stream *gzip;
	struct rp_buf packed;
	bool in_member;
};

struct rp_source *
rp_source_adopt(int fd, const char *name)
{
	struct rp_source *source = rp_alloc(1, sizeof(*source));
	struct stat st;

	source->name = rp_strdup(rp_str(name));
	source->fd = fd;
	source->origin = -1;
	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode)) {
		source->origin = lseek(fd, 0, SEEK_CUR);
		source->size = (uint64_t)st.st_size;
	}
	return source;
}

struct rp_source *
rp_source_open(const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	int fd =
	    is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	if (is_stdin)
		rp_widen_pipe(fd);
	return rp_source_adopt(fd, is_stdin ? "stdin" : path);
}

void
rp_source_close(struct rp_source *source)
{
	if (!source)
		return;
	if (source->gzip)
		inflateEnd(source->gzip);
	rp_unmap(source->map, source->size);
	close(source->fd);
	rp_buf_free(&source->pending);
	rp_buf_free(&source->packed);
	free(source->gzip);
	free(source->error);
	free(source->name);
	free(source);
}

const char *
rp_source_name(const struct rp_source *source)
{
	return source->name;
}

const char *
rp_source_error(const struct rp_source *source)
{
	return source->error;
}

struct rp_source_tuning *
rp_source_tuning(struct rp_source *source)
{
	return &source->tuning;
}

int64_t
rp_source_origin(const struct rp_source *source)
{
	return source->origin;
}

uint64_t
rp_source_consumed(const struct rp_source *source)
{
	return source->consumed;
}

/* Takes ownership of WHY. */
static size_t
fail(struct rp_source *source, char *why)
{
	free(source->error);
	source->error = why;
	source->ended = true;
	return 0;
}

/* Checked at the end of the input, since text without an end line does not show that it was cut. */
static bool
has_shrunk(struct rp_source *source)
{
	struct stat st;

	if (source->origin < 0 || fstat(source->fd, &st) != 0 ||
	    (uint64_t)st.st_size >= source->size)
		return false;
	fail(source, rp_format(SHRANK));
	return true;
}

static bool
await_input(const struct rp_source *source)
{
	struct pollfd fds[] = {
	    {.fd = source->fd, .events = POLLIN},
	    {.fd = source->tuning.cancel ? source->tuning.cancel : -1, .events = POLLIN}};

	while (poll(fds, RP_COUNT(fds), -1) < 0 && errno == EINTR)
		continue;
	return !fds[1].revents;
}

/* Extends BUF by one read of the input itself. Returns 0 at its end or on failure. */
static size_t
read_raw(struct rp_source *source, struct rp_buf *buf, size_t most)
{
	const struct rp_source_tuning *tuning = &source->tuning;
	char *at;
	ssize_t n;

	if (tuning->limit && !(most = RP_MIN(most, tuning->limit - source->consumed)))
		return 0;
	at = rp_buf_room(buf, most + RP_SCAN_SLACK);
	do {
		if (source->origin < 0 && !await_input(source))
			return fail(source, rp_format("stopped"));
		n = read(source->fd, at, most);
	} while (n < 0 && (errno == EINTR || errno == EAGAIN));
	if (n < 0)
		return fail(source, rp_format("%s", strerror(errno)));
	if (n == 0 && tuning->limit)
		return fail(source, rp_format(SHRANK));
	if (n == 0 && has_shrunk(source))
		return 0;
	if (tuning->copy_to && !rp_write_all(tuning->copy_to, (struct rp_str){at, (size_t)n}))
		return fail(source, rp_format("cannot keep a copy in %s: %s (set TMPDIR)",
		                              rp_scratch_directory(), strerror(errno)));
	source->consumed += (size_t)n;
	buf->n += (size_t)n;
	return (size_t)n;
}

static struct rp_str
unread_packed(const struct rp_source *source)
{
	return (struct rp_str){(const char *)source->gzip->next_in, source->gzip->avail_in};
}

/* Reads until WANTED compressed bytes are at hand. False if the input has not that many. */
static bool
refill_packed(struct rp_source *source, size_t wanted)
{
	struct rp_buf *packed = &source->packed;
	struct rp_str unread = unread_packed(source);

	if (unread.n >= wanted)
		return true;
	memmove(packed->p, unread.p, packed->n = unread.n);
	while (packed->n < wanted && !source->error && read_raw(source, packed, PACKED_SIZE))
		continue;
	source->gzip->next_in = (Bytef *)packed->p;
	source->gzip->avail_in = (uInt)packed->n;
	return packed->n >= wanted;
}

/* Like read_raw, through any number of gzip members and the zeros that may pad them. */
static size_t
read_gzip(struct rp_source *source, struct rp_buf *buf, size_t most)
{
	z_stream *z = source->gzip;

	z->next_out = (Bytef *)rp_buf_room(buf, most + RP_SCAN_SLACK);
	z->avail_out = (uInt)most;
	while (z->avail_out == most) {
		int status = Z_BUF_ERROR;

		for (; !source->in_member && z->avail_in && !*z->next_in; z->avail_in--)
			z->next_in++;
		source->in_member |= z->avail_in > 0;
		if (source->in_member)
			status = inflate(z, Z_SYNC_FLUSH);
		if (status == Z_STREAM_END) {
			source->in_member = false;
			inflateReset(z);
		} else if (status != Z_OK && status != Z_BUF_ERROR) {
			return fail(source, rp_format("damaged gzip data: %s",
			                              z->msg ? z->msg : zError(status)));
		} else if (z->avail_out == most && !refill_packed(source, 1)) {
			source->cut = source->in_member;
			return 0;
		}
	}
	source->unpacked += most - z->avail_out;
	if (source->unpacked > BOMB_FROM && source->unpacked / BOMB_RATIO > source->consumed)
		return fail(source, rp_format("the gzip data grows past the limit of %d times its "
		                              "size; if that is right, unpack it first",
		                              BOMB_RATIO));
	buf->n += most - z->avail_out;
	return most - z->avail_out;
}

static size_t
read_text(struct rp_source *source, struct rp_buf *buf)
{
	size_t most = source->tuning.chunk_size ? source->tuning.chunk_size : CHUNK_SIZE, n = 0;

	if (!source->ended)
		n = source->gzip ? read_gzip(source, buf, most) : read_raw(source, buf, most);
	source->ended |= n == 0;
	return n;
}

static void
start_gzip(struct rp_source *source)
{
	source->packed = source->pending;
	source->pending = (struct rp_buf){0};
	source->gzip = rp_alloc(1, sizeof(*source->gzip));
	source->gzip->next_in = (Bytef *)source->packed.p;
	source->gzip->avail_in = (uInt)source->packed.n;
	source->ended = false;
	if (inflateInit2(source->gzip, MAX_WBITS + 16) != Z_OK)
		fail(source, rp_format("out of memory"));
}

static void
try_mapping(struct rp_source *source)
{
	if (source->tuning.limit && source->tuning.limit > source->size)
		return;
	if (source->tuning.limit)
		source->size = source->tuning.limit;
	if (!(source->map = rp_map(source->fd, source->size)))
		return;
	source->pending.n = 0;
	source->consumed = 0;
	lseek(source->fd, (off_t)source->size, SEEK_SET);
}

static void
start(struct rp_source *source)
{
	struct rp_buf *head = &source->pending;

	if (source->started)
		return;
	source->started = true;
	while (head->n < 2 && !source->ended)
		source->ended = read_raw(source, head, 4096) == 0;
	if (rp_str_starts(rp_buf_str(head), "\x1f\x8b"))
		start_gzip(source);
	else if (rp_may_catch_sigbus && source->origin == 0 && source->size >= MAP_FROM &&
	         !source->tuning.chunk_size)
		try_mapping(source);
}

struct rp_str
rp_source_peek(struct rp_source *source, size_t wanted)
{
	start(source);
	if (source->map)
		return (struct rp_str){source->map,
		                       RP_MIN(source->size, RP_MAX(wanted, CHUNK_SIZE))};
	while (source->pending.n < wanted && read_text(source, &source->pending))
		continue;
	return rp_buf_str(&source->pending);
}

static enum rp_chunk_status
next_mapped(struct rp_source *source, struct rp_str *chunk)
{
	struct rp_str rest = {source->map + source->consumed, source->size - source->consumed};
	size_t most = source->tuning.stride ? source->tuning.stride : CHUNK_SIZE;
	const char *newline = memrchr(rest.p, '\n', RP_MIN(rest.n, most));

	if (!newline)
		newline = memchr(rest.p, '\n', RP_MIN(rest.n, RP_MAX_LINE + 2));
	*chunk = newline ? rp_str_between(rest.p, newline + 1) : rp_str_head(rest, RP_MAX_LINE + 2);
	source->consumed += chunk->n;
	if (!newline && has_shrunk(source))
		return RP_CHUNK_FAILED;
	return newline                      ? RP_CHUNK_LINES
	       : chunk->n > RP_MAX_LINE + 1 ? RP_CHUNK_TOO_LONG
	                                    : RP_CHUNK_END;
}

enum rp_chunk_status
rp_source_next(struct rp_source *source, struct rp_buf *space, struct rp_str *chunk)
{
	const char *newline;
	size_t searched = 0;

	start(source);
	if (source->map)
		return next_mapped(source, chunk);
	space->n = 0;
	rp_buf_room(space, source->pending.n + RP_SCAN_SLACK);
	rp_buf_add(space, rp_buf_str(&source->pending));
	source->pending.n = 0;
	while (!(newline = memrchr(space->p + searched, '\n', space->n - searched))) {
		searched = space->n;
		if (space->n > RP_MAX_LINE + 1 || !read_text(source, space))
			break;
	}
	memset(space->p + space->n, 0, RP_SCAN_SLACK);
	*chunk = newline ? rp_str_between(space->p, newline + 1) : rp_buf_str(space);
	rp_buf_add(&source->pending, rp_str_from(rp_buf_str(space), chunk->n));
	if (newline)
		return RP_CHUNK_LINES;
	if (source->error)
		return RP_CHUNK_FAILED;
	return !source->ended ? RP_CHUNK_TOO_LONG : source->cut ? RP_CHUNK_CUT : RP_CHUNK_END;
}

bool
rp_source_next_packed(struct rp_source *source, struct rp_buf *block)
{
	size_t size, chunk_size = source->tuning.chunk_size;

	start(source);
	if (!source->gzip || source->in_member || source->pending.n || source->ended ||
	    (chunk_size && chunk_size < RP_GZIP_TEXT) || !refill_packed(source, RP_GZIP_HEADER))
		return false;
	size = rp_gzip_stated_size(unread_packed(source));
	if (!size || !refill_packed(source, size))
		return false;
	block->n = 0;
	rp_buf_add(block, rp_str_head(unread_packed(source), size));
	source->gzip->next_in += size;
	source->gzip->avail_in -= (uInt)size;
	return true;
}

bool
rp_source_is_mapped(const struct rp_source *source)
{
	return source->map != NULL;
}

struct rp_str
rp_source_take_map(struct rp_source *source)
{
	struct rp_str map = {source->map, source->size};

	source->map = NULL;
	return map;
}

void
rp_source_release(struct rp_source *source, struct rp_str chunk)
{
	size_t done;

	if (!source->map)
		return;
	done = (size_t)(chunk.p + chunk.n - source->map) / RELEASE_STEP * RELEASE_STEP;
	if (done > source->released)
		madvise((void *)(source->map + source->released), done - source->released,
		        MADV_DONTNEED);
	source->released = done;
}
