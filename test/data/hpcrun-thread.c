/*
 * hpcrun-thread STEM ID MODULE OUTER INNER: writes STEM.hpcrun, and STEM.hpctrace from stdin's
 * lines of a time and a context, as hpcrun does for one thread. OUTER and INNER are hexadecimal
 * addresses in MODULE. The contexts are:
 *
 *	2 idle    4 OUTER    5 OUTER;INNER    7 a failed unwind;INNER    8 OUTER;a GPU copy
 */
#include <inttypes.h>
#include <stdio.h>

#include <rankpipe/id.h>

#include "base/alloc.h"

static struct rp_buf out;

static void
put(uint64_t number, int width)
{
	while (width-- > 0)
		rp_buf_addc(&out, (char)(width < 8 ? number >> 8 * width : 0));
}

static void
put_string(const char *text)
{
	put(strlen(text), 4);
	rp_buf_adds(&out, text);
}

static void
put_context(uint32_t id, uint32_t parent, const char *placeholder, uint64_t address)
{
	put(id, 4);
	put(parent, 4);
	put(!placeholder, 2);
	if (placeholder)
		rp_buf_adds(&out, placeholder);
	else
		put(address, 8);
	put(1, 1);
}

static void
put_contexts(uint64_t outer, uint64_t inner)
{
	put(8, 8);
	put_context(1, 0, "^Primary", 0);
	put_context(2, 1, "NoActvty", 0);
	put_context(3, 1, "| Main  ", 0);
	put_context(4, 3, NULL, outer);
	put_context(5, 4, NULL, inner);
	put_context(6, 1, "^Partial", 0);
	put_context(7, 6, NULL, inner);
	put_context(8, 4, "GPUCpH2D", 0);
}

static void
put_metric(const char *name, bool is_real, uint64_t period, const char *formula)
{
	put_string(name);
	put_string("");
	put(is_real ? 2 : 1, 3);
	put(0, 13);
	put(period, 8);
	put_string(formula);
	put_string("");
	put(0, 20);
}

static void
put_tuple(const struct rp_id *id)
{
	static const int kinds[RP_PARTS] = {1, 2, 7, 3, 4, 5, 6};
	int count = 0;

	for (int i = 0; i < RP_PARTS; i++)
		count += id->part[i].present;
	put(count, 2);
	for (int i = 0; i < RP_PARTS; i++)
		if (id->part[i].present) {
			put((i == RP_NODE ? 0x4000 : 0xc000) | kinds[i], 2);
			put(id->part[i].physical, 8);
			put(i == RP_NODE ? 0 : id->part[i].logical, 8);
		}
}

/* 1.5 s and 3 periods in context 5, and 0.25 s and a derived value in context 4. */
static void
put_values(void)
{
	static const uint64_t values[][2] = {
	    {0x3ff8000000000000, 1}, {3, 0}, {0x3fd0000000000000, 1}, {9, 2}};
	static const uint64_t starts[][2] = {{5, 0}, {4, 2}, {0x656e6421, 4}};

	put(RP_COUNT(values), 8);
	put(RP_COUNT(starts) - 1, 4);
	for (size_t i = 0; i < RP_COUNT(values); i++) {
		put(values[i][0], 8);
		put(values[i][1], 2);
	}
	for (size_t i = 0; i < RP_COUNT(starts); i++) {
		put(starts[i][0], 4);
		put(starts[i][1], 8);
	}
}

static void
put_profile(const struct rp_id *id, char **code, bool traced)
{
	uint64_t starts[7] = {0};

	rp_buf_adds(&out, "HPCRUN-profile____04.00b");
	put(1, 4);
	put_string("trace-min-time");
	put_string(traced ? "100" : "0");
	starts[1] = out.n;
	put(1, 4);
	put(1, 2);
	put_string(code[0]);
	put(0, 8);
	starts[2] = out.n;
	put_contexts(strtoull(code[1], NULL, 16), strtoull(code[2], NULL, 16));
	starts[3] = out.n;
	put(3, 4);
	put_metric("cycles", false, 1000, "");
	put_metric("REALTIME (sec)", true, 1, "");
	put_metric("derived", false, 1, "#0/#1");
	starts[4] = out.n;
	put(0, 2);
	starts[5] = out.n;
	put_tuple(id);
	put_values();
	starts[6] = out.n;
	for (int i = 1; i <= 13; i++)
		put(starts[i / 2], 8);
	rp_buf_adds(&out, "HPCRUNsm");
}

static bool
save(const char *stem, const char *suffix)
{
	char *path = rp_format("%s%s", stem, suffix);
	FILE *file = fopen(path, "w");
	bool ok = file && fwrite(out.p, 1, out.n, file) == out.n;

	free(path);
	out.n = 0;
	return file && fclose(file) == 0 && ok;
}

int
main(int argc, char **argv)
{
	uint64_t time, context, count = 0;
	struct rp_id id;

	if (argc != 6 || rp_id_parse(&id, rp_str(argv[2])))
		return 2;
	rp_buf_adds(&out, "HPCRUN-trace______01.01b");
	put(0, 8);
	for (; scanf("%" SCNu64 "%" SCNu64, &time, &context) == 2; count++) {
		put(time, 8);
		put(context, 4);
	}
	if (!save(argv[1], ".hpctrace"))
		return 2;
	put_profile(&id, argv + 3, count > 0);
	return save(argv[1], ".hpcrun") ? 0 : 2;
}
