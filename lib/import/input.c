/* Reads an importer's input as pieces or lines, or maps it whole. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "import/input.h"

static bool
is_file(const struct rp_import *import)
{
	return import->source ||
	       rp_error("%s: is a directory; name its files with %%r for the rank", import->path);
}

static bool
check_end(struct rp_import *import, enum rp_chunk_status status, struct rp_place place)
{
	if (status == RP_CHUNK_CUT)
		rp_intake_cut_short(import->intake, place, "the gzip stream is cut short");
	return status != RP_CHUNK_FAILED ||
	       rp_error("%s: %s", import->path, rp_source_error(import->source));
}

bool
rp_read_pieces(struct rp_import *import, bool (*take)(void *context, struct rp_str piece),
               void *context)
{
	enum rp_chunk_status status = RP_CHUNK_LINES;
	struct rp_buf space = {0};
	bool ok = is_file(import);

	while (ok && (status == RP_CHUNK_LINES || status == RP_CHUNK_TOO_LONG)) {
		struct rp_str chunk;

		status = rp_source_next(import->source, &space, &chunk);
		ok = status == RP_CHUNK_FAILED || !chunk.n || take(context, chunk);
		rp_source_release(import->source, chunk);
	}
	rp_buf_free(&space);
	return ok && check_end(import, status, (struct rp_place){import->path, 0});
}

bool
rp_refuse_length(struct rp_place place, const char *what)
{
	return rp_error("%s:%" PRIu64 ": the %s is longer than the limit of 16 MiB", place.file,
	                place.line, what);
}

static bool
take_lines(struct rp_str chunk, struct rp_place *place, rp_line_taker *take, void *context)
{
	bool has_returns = chunk.n && memchr(chunk.p, '\r', chunk.n),
	     is_ended = rp_str_ends(chunk, "\n");

	if (!place->line)
		rp_str_skip(&chunk, "\xef\xbb\xbf");
	while (chunk.n) {
		struct rp_str line = rp_str_cut(&chunk, '\n');

		while (has_returns && is_ended && rp_str_chop(&line, "\r"))
			continue;
		place->line++;
		do
			if (!take(context, has_returns ? rp_str_cut(&line, '\r') : line, *place))
				return false;
		while (has_returns && line.n);
	}
	return true;
}

bool
rp_read_lines(struct rp_import *import, rp_line_taker *take, void *context)
{
	enum rp_chunk_status status = RP_CHUNK_LINES;
	struct rp_place place = {import->path, 0};
	struct rp_buf space = {0};
	bool ok = is_file(import);

	while (ok && status == RP_CHUNK_LINES) {
		struct rp_str chunk;

		status = rp_source_next(import->source, &space, &chunk);
		if (status == RP_CHUNK_LINES || status == RP_CHUNK_END)
			ok = take_lines(chunk, &place, take, context);
		rp_source_release(import->source, chunk);
	}
	rp_buf_free(&space);
	if (status == RP_CHUNK_TOO_LONG)
		return rp_refuse_length((struct rp_place){import->path, place.line + 1}, "line");
	return ok && check_end(import, status, place);
}

static bool
keep_piece(void *fd, struct rp_str piece)
{
	return rp_write_all(*(int *)fd, piece) || rp_error("cannot unpack into %s: %s (set TMPDIR)",
	                                                   rp_scratch_directory(), strerror(errno));
}

/* Gives a scratch file with all of the input, or -1. */
static int
copy_to_scratch(struct rp_import *import)
{
	int fd = rp_scratch_file();

	if (fd >= 0 && !rp_read_pieces(import, keep_piece, &fd)) {
		close(fd);
		fd = -1;
	}
	return fd;
}

static bool
map_and_close(int fd, const char *path, struct rp_str *bytes)
{
	struct stat st;

	*bytes = (struct rp_str){0};
	if (fd < 0)
		return false;
	if (fstat(fd, &st) == 0 && (bytes->p = rp_map(fd, (size_t)st.st_size)))
		bytes->n = (size_t)st.st_size;
	else
		rp_error("%s: %s", path, strerror(errno));
	close(fd);
	return bytes->p != NULL;
}

bool
rp_map_input(struct rp_intake *intake, const char *path, struct rp_str *bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char magic[2];

	if (fd < 0)
		rp_error("%s: %s", path, strerror(errno));
	if (fd >= 0 && pread(fd, magic, 2, 0) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0) {
		struct rp_import packed = {
		    .intake = intake, .path = path, .source = rp_source_adopt(fd, path)};

		fd = copy_to_scratch(&packed);
		rp_source_close(packed.source);
	}
	return map_and_close(fd, path, bytes);
}

static bool
has_name(const struct rp_import *import)
{
	return rp_source_origin(import->source) >= 0 && strcmp(import->path, "stdin") != 0;
}

bool
rp_map_whole_input(struct rp_import *import, struct rp_str *bytes)
{
	return is_file(import) &&
	       (has_name(import) ? rp_map_input(import->intake, import->path, bytes)
	                         : map_and_close(copy_to_scratch(import), import->path, bytes));
}

bool
rp_input_is_named(const struct rp_import *import, const char *what)
{
	return !import->source || has_name(import) ||
	       rp_error("%s: %s cannot come through a pipe; name its directory", import->path,
	                what);
}

char *
rp_input_directory(const struct rp_import *import)
{
	struct rp_str path = rp_str(import->path);

	path.n -= import->source ? rp_str_basename(path).n : 0;
	while (path.n > 1 && rp_str_chop(&path, "/"))
		continue;
	return rp_strdup(path.n ? path : RP_STR("."));
}
