/*
 * hpctoolkit-db DIRECTORY [ordered]: writes a small database whose elements are larger than
 * today's, as a later minor version's may be. Rank 1 has a sign-extended host id and, unless
 * ordered, a trace out of order.
 *
 *   2 main > 3 line 10 > 4 solve > 5 loop at 20 > 6 line 21 > 7 dot, inlined > 8 line 30
 *                      > 9 an instruction without a symbol
 */
#include "../unit/check.h"
#include "base/alloc.h"

static struct rp_buf file;

static uint64_t
put(uint64_t number, size_t width)
{
	for (size_t i = 0; i < width; i++)
		rp_buf_addc(&file, (char)(i < 8 ? number >> 8 * i : 0));
	return file.n - width;
}

/* Writes 64-bit words, then PADDING bytes, and gives where they start. */
#define WORDS(padding, ...)                                                                        \
	words((const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8, padding)

static uint64_t
words(const uint64_t *v, size_t n, size_t padding)
{
	uint64_t start = file.n;

	for (size_t i = 0; i < n; i++)
		put(v[i], 8);
	put(0, padding);
	return start;
}

static uint64_t
string(const char *text)
{
	rp_buf_add(&file, (struct rp_str){text, strlen(text) + 1});
	return file.n - strlen(text) - 1;
}

static void
begin(const char *tag)
{
	file.n = 0;
	rp_buf_printf(&file, "HPCTOOLKIT%s\x04\x07", tag);
	put(0, 128);
}

/* The section runs from START to what has been written. */
static void
section(size_t index, uint64_t start)
{
	size_t end = file.n;

	file.n = 16 + 16 * index;
	WORDS(0, end - start, start);
	file.n = end;
}

static void
end(const char *directory, const char *name, const char *footer)
{
	char *path = rp_format("%s/%s", directory, name);
	FILE *out = fopen(path, "w");

	rp_buf_adds(&file, footer);
	CHECK(out && fwrite(file.p, 1, file.n, out) == file.n && fclose(out) == 0);
	free(path);
}

/* A context whose children run from CHILDREN to CHILDREN_END. */
static uint64_t
context(uint64_t children, uint64_t children_end, uint64_t id, uint64_t relation, uint64_t type,
        uint64_t a, uint64_t b)
{
	uint64_t flags = type == 0 ? 1 : type == 3 ? 4 : 2;

	return WORDS(0, children_end - children, children,
	             id | flags << 32 | relation << 40 | type << 48 | UINT64_C(2) << 56, 0, a, b);
}

static uint64_t
function(const char *name, uint64_t source, uint64_t line)
{
	uint64_t text = string(name);

	return WORDS(0, text, 0, 0, source, line);
}

static void
write_contexts(void)
{
	uint64_t path = string("src/app.c"), library = string("/lib/libx.so"),
	         entry = string("main thread");
	uint64_t source = WORDS(0, 0, path), module = WORDS(0, 0, library);
	uint64_t top = function("main", source, 5), solve = function("solve(a; b)", source, 15),
	         dot = function("dot", source, 28);
	uint64_t at = context(0, 0, 8, 0, 2, source, 30);

	at = context(at, file.n, 7, 2, 0, dot, 0);
	at = context(at, file.n, 6, 0, 2, source, 21);
	at = context(at, file.n, 5, 0, 1, source, 20);
	at = context(at, file.n, 4, 1, 0, solve, 0);
	context(0, 0, 9, 1, 3, module, 0x1f);
	at = context(at, file.n, 3, 0, 2, source, 10);
	at = context(at, file.n, 2, 1, 0, top, 0);
	at = WORDS(8, file.n - at, at, 1 | UINT64_C(1) << 32, entry);
	section(3, WORDS(0, at, 1 | 40 << 16));
}

static void
write_meta(const char *directory)
{
	uint64_t node, rank, thread, at, inclusive, exclusive;

	begin("meta");
	node = string("NODE");
	rank = string("RANK");
	thread = string("THREAD");
	at = WORDS(0, thread, node, rank);
	section(1, WORDS(0, at, 3));
	at = string("execution");
	inclusive = WORDS(0, at, 2);
	at = string("function");
	exclusive = WORDS(0, at, 3);
	at = WORDS(8, exclusive, 0, 0, inclusive, 1);
	thread = string("CPUTIME (sec)");
	at = WORDS(8, thread, at, 0, 2);
	section(2, WORDS(0, at, 1 | UINT64_C(40) << 32 | UINT64_C(24) << 40));
	write_contexts();
	end(directory, "meta.db", "_meta.db");
}

static void
write_profiles(const char *directory)
{
	static const struct {
		uint64_t context, metric;
		double seconds;
	} costs[] = {{0, 1, 7.5}, {4, 0, 3}, {5, 0, 2},   {6, 0, 2},
	             {7, 0, 4},   {8, 0, 4}, {9, 0, 0.5}, {77, 0, 0.5}};
	uint64_t values, indices, tuples[2], at, bits;

	begin("prof");
	values = file.n;
	for (size_t i = 0; i < RP_COUNT(costs); i++) {
		memcpy(&bits, &costs[i].seconds, sizeof(bits));
		put(costs[i].metric, 2);
		put(bits, 8);
	}
	indices = file.n;
	for (size_t i = 0; i < RP_COUNT(costs); i++) {
		put(costs[i].context, 4);
		put(i, 8);
	}
	for (uint64_t rank = 0; rank < 2; rank++)
		tuples[rank] =
		    WORDS(0, 3, 1 | 1 << 16, rank ? UINT64_C(18446744072245684096) : 2831099776,
		          2 | rank << 32, rank, 0, 0);
	at = WORDS(8, 0, 0, 0, 0, 0, 1);
	WORDS(8, 0, 0, 0, 0, tuples[1], 0);
	WORDS(8, RP_COUNT(costs), values, RP_COUNT(costs), indices, tuples[0], 0);
	section(0, WORDS(0, at, 3 | UINT64_C(56) << 32));
	end(directory, "profile.db", "_prof.db");
}

static void
write_traces(const char *directory, bool in_order)
{
	const uint64_t samples[][2] = {{100, 8}, {130, 0}, {140, 9},
	                               {200, 6}, {150, 6}, {in_order ? 180 : 120, 3}};
	uint64_t start, at;

	begin("trce");
	start = file.n;
	for (size_t i = 0; i < RP_COUNT(samples); i++) {
		put(samples[i][0], 8);
		put(samples[i][1], 4);
	}
	at = WORDS(8, 1, start + 48, start + 72);
	WORDS(8, 2, start, start + 48);
	section(0, WORDS(0, at, 2 | UINT64_C(32) << 32));
	end(directory, "trace.db", "trace.db");
}

int
main(int argc, char **argv)
{
	CHECK(argc == 2 || argc == 3);
	write_meta(argv[1]);
	write_profiles(argv[1]);
	write_traces(argv[1], argc == 3);
	rp_buf_free(&file);
	return 0;
}
