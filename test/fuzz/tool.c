/*
 * Any tool as a target: it is linked with the tool's main, and runs the command line that follows
 * -ignore_remaining_args=1. Each input is written to the FILES of the environment, parted at
 * NEXT_FILE. Besides not crashing, the tool must say why it fails, show no control byte, and write
 * only records that can be read again.
 */
#include <getopt.h>
#include <sys/mman.h>

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

#include "base/alloc.h"
#include "fuzz.h"

#define NEXT_FILE "<next file>"

/* Stands for a page of zeros, of which the probe's mapping has thousands. */
#define HOLE "<0>"
enum { HOLE_SIZE = 4096 };

int tool_main(int argc, char **argv);
const char *__lsan_default_suppressions(void); // NOLINT(bugprone-reserved-identifier)

static RP_ARRAY(char *) words;
static RP_ARRAY(char *) files;
static char *output;
static int output_fd;

/* The OTF2 library keeps what it had allocated for a file that it then refuses. */
const char *
__lsan_default_suppressions(void) // NOLINT(bugprone-reserved-identifier)
{
	return "leak:libopen-trace-format2\nleak:libotf2\n";
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *given = getenv("FILES");
	struct rp_str names = rp_str(given ? given : "in");
	bool is_ours = false;

	while (names.n)
		*RP_PUSH(files) = rp_strdup(rp_str_cut(&names, ' '));
	output_fd = memfd_create("output", 0);
	output = rp_format("/proc/self/fd/%d", output_fd);
	*RP_PUSH(words) = **argv;
	*RP_PUSH(words) = "--threads=1";
	*RP_PUSH(words) = rp_format("--output=%s", output);
	for (int i = 1; i < *argc; i++) {
		if (is_ours)
			*RP_PUSH(words) = (*argv)[i];
		is_ours |= strcmp((*argv)[i], "-ignore_remaining_args=1") == 0;
	}
	*RP_PUSH(words) = NULL;
	return 0;
}

static void
put_file_with_holes(const char *path, struct rp_str rest)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	off_t size = 0;

	CHECK(fd >= 0);
	while (rest.n) {
		const char *hole = rp_str_find(rest, HOLE);
		size_t n = hole ? (size_t)(hole - rest.p) : rest.n;

		CHECK(!n || pwrite(fd, rest.p, n, size) == (ssize_t)n);
		rest = rp_str_from(rest, n);
		size += (off_t)n + (rp_str_skip(&rest, HOLE) ? HOLE_SIZE : 0);
	}
	CHECK(ftruncate(fd, size) == 0 && close(fd) == 0);
}

static void
put_files(struct rp_str rest)
{
	for (size_t i = 0; i < files.n; i++) {
		const char *next = i + 1 < files.n ? rp_str_find(rest, NEXT_FILE) : NULL;
		struct rp_str part = next ? rp_str_between(rest.p, next) : rest;

		put_file_with_holes(files.v[i], part);
		rest = rp_str_from(rest, part.n);
		rp_str_skip(&rest, NEXT_FILE);
	}
}

static bool
output_can_be_read(void)
{
	struct rp_intake intake = {.threads = 1, .accept_partial = true};
	struct rp_reader *in = rp_reader_open(&intake, &output, 1);
	struct rp_record rec;

	while (rp_read(in, &rec))
		continue;
	rp_reader_close(in);
	return !intake.failed;
}

int
LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static struct rp_buf said, written;
	int status;

	put_files((struct rp_str){data, size});
	CHECK(ftruncate(output_fd, 0) == 0);
	optind = 0;
	said.n = 0;
	rp_diag_divert(&said);
	status = tool_main((int)words.n - 1, words.v);
	CHECK(status != RP_EXIT_TROUBLE || said.n);
	CHECK(rp_read_file(output, &written));
	CHECK(!has_control_bytes(rp_buf_str(&said)));
	CHECK(!has_control_bytes(rp_buf_str(&written)));
	if (rp_str_starts(rp_buf_str(&written), "#rankpipe "))
		CHECK(output_can_be_read());
	return 0;
}
