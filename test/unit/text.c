/* Ids, escapes, paths, times and names: tables of input and answer. */
#include <rankpipe/record.h>

#include "base/alloc.h"
#include "base/number.h"
#include "calltree/frame_names.h"
#include "check.h"

static struct rp_buf text;

static void
check_ids(void)
{
	static const char *const ascending[] = {"-",
	                                        "thread=0",
	                                        "node=0",
	                                        "node=1/thread=0",
	                                        "node=?:5",
	                                        "node=9/rank=2",
	                                        "node=1:-7/rank=2/thread=0",
	                                        "rank=2/thread=2",
	                                        "rank=2/core=1/thread=10:18446744073709551615",
	                                        "rank=2/thread=?:4",
	                                        "rank=2/gpucontext=0/gpustream=9",
	                                        "rank=2/gpucontext=1/gpustream=0",
	                                        "rank=3-5,8",
	                                        "rank=10",
	                                        "rank=2147483647"};
	static const char *const malformed[] = {"",
	                                        "rank",
	                                        "rank=",
	                                        "rank=-1",
	                                        "rank=1/",
	                                        "thread=0/rank=1",
	                                        "rank=1/rank=2",
	                                        "rank=2147483648",
	                                        "thread=1-2",
	                                        "node=0:x",
	                                        "node=0:1:2",
	                                        "node=0:18446744073709551616",
	                                        "host=1"};
	struct rp_id id, last;

	for (size_t i = 0; i < RP_COUNT(ascending); i++) {
		CHECK(!rp_id_parse(&id, rp_str(ascending[i])));
		CHECK(i == 0 || (rp_id_compare(&last, &id) < 0 && rp_id_compare(&id, &last) > 0));
		rp_id_format(&text, &id);
		check_text(&text, ascending[i]);
		last = id;
	}
	for (size_t i = 0; i < RP_COUNT(malformed); i++)
		CHECK(rp_id_parse(&id, rp_str(malformed[i])) != NULL);
}

static void
check_escapes(void)
{
	struct rp_buf back = {0};

	rp_path_add_raw(&text, (struct rp_frame){.name = RP_STR("-")});
	rp_path_add_raw(&text,
	                (struct rp_frame){RP_STR("a;b|c d\\\t\xc3\xa9"), .type = RP_STR("region")});
	check_text(&text, "\\x2d;a\\x3bb\\x7cc d\\x5c\\x09\xc3\xa9||region");
	rp_show(&text, RP_STR("a\\x3b\\x1b[0m\xc3\xa9\xc2\x9b\xff"));
	check_text(&text, "a;\\x1b[0m\xc3\xa9\\xc2\\x9b\\xff");
	for (int round = 0; round < 2000; round++) {
		char raw[12];

		for (size_t i = 0; i < sizeof(raw); i++)
			raw[i] = (char)(pick(2) ? pick(256) : "\\x4;| "[pick(6)]);
		text.n = back.n = 0;
		rp_escape(&text, (struct rp_str){raw, sizeof(raw)},
		          round % 2 ? RP_IN_ATTR : RP_IN_FRAME);
		rp_unescape(&back, rp_buf_str(&text));
		CHECK(rp_str_equal(rp_buf_str(&back), (struct rp_str){raw, sizeof(raw)}));
	}
	text.n = 0;
	rp_buf_free(&back);
}

static void
check_places(void)
{
	static const char *const reduced[] = {"f|a.c:1;??|x.so+0x1f;MPI_Wait|a.c:2|mpi;??|y.so",
	                                      "f;??|x.so;MPI_Wait|a.c:2|mpi;??|y.so",
	                                      "f;??|x.so;MPI_Wait||mpi;??|y.so"};

	for (enum rp_places places = RP_PLACES_ALL; places <= RP_PLACES_NONE; places++) {
		rp_path_reduce(&text, RP_STR("f|a.c:1;??|x.so+0x1f;MPI_Wait|a.c:2|mpi;??|y.so@01f"),
		               places, true);
		check_text(&text, reduced[places]);
	}
}

static void
check_numbers(void)
{
	char expected[32];

	for (int round = 0; round < 100000; round++) {
		int64_t number = round < 20000 ? round - 100 : (int64_t)draw(0) >> draw(64);

		snprintf(expected, sizeof(expected), "%lld", (long long)number);
		rp_buf_add_number(&text, number);
		check_text(&text, expected);
	}
	rp_buf_add_number(&text, -((rp_sum)1 << 100));
	check_text(&text, "-1267650600228229401496703205376");
}

static void
check_times(void)
{
	static const struct {
		const char *text;
		int64_t ns; /* 0 if malformed */
	} times[] = {{"1.5ms", 1500000},
	             {"2", 2},
	             {".25s", 250000000},
	             {"-3us", -3000},
	             {"1.5h", 5400 * RP_SECOND},
	             {"1679027616.450550001s", 1679027616450550001},
	             {"s", 0},
	             {"1e3s", 0},
	             {"9999999999s", 0},
	             {"1,5s", 0}};

	for (size_t i = 0; i < RP_COUNT(times); i++) {
		int64_t ns = 0;

		CHECK(rp_parse_duration(rp_str(times[i].text), 1, &ns) == (times[i].ns != 0) &&
		      ns == times[i].ns);
	}
}

static void
check_names(void)
{
	static const char *const names[][2] = {
	    {"__GI_sched_yield", "sched_yield"},
	    {"__sched_yield", "sched_yield"},
	    {"__GI___poll", "poll"},
	    {"__pthread_mutex_lock@GLIBC_2.2.5", "pthread_mutex_lock"},
	    {"MPI_Recv", "PMPI_Recv"},
	    {"ompi_recv_f", "PMPI_Recv"},
	    {"pmpi_recv__", "PMPI_Recv"},
	    {"MPI_RECV", "PMPI_Recv"},
	    {"mpi_comm_split_f08_", "PMPI_Comm_split"},
	    {"PMPI_Send [libmpi.so.12]", "PMPI_Send"},
	    {"mpi_setup_", "mpi_setup_"},
	    {"mpi_send", "mpi_send"},
	    {"MPI_MyHelper", "MPI_MyHelper"},
	    {"__halo_MOD_swap", "halo::swap"},
	    {"G<double>::operator()(int, V<int> const&) const", "G<double>::operator()"},
	    {"G::operator()", "G::operator()"},
	    {"f(int) [clone ._omp_fn.0]", "f._omp_fn.0"},
	    {"solve.isra.0.cold", "solve"},
	    {"_private", "_private"}};

	for (size_t i = 0; i < RP_COUNT(names); i++) {
		rp_name_tidy(&text, rp_str(names[i][0]));
		check_text(&text, names[i][1]);
	}
	rp_stack_tidy(
	    &text,
	    RP_STR("??|app+0x1;__libc_start_main;??|libc.so.6+0x2;??|app+0x3;??|libc.so.6+0x4"));
	check_text(&text, "??|app+0x3;??|libc.so.6+0x4");
}

static void
check_attrs(void)
{
	static const struct {
		const char *attrs, *value; /* of the key tag */
	} cases[] = {{"tag=1", "1"},   {"t=1 tags=2 stag=3 x=tag=4  tag=a=b tag=5", "a=b"},
	             {"tag= x=1", ""}, {"x=1 tag", ""},
	             {"tag x=1", ""},  {"x=t ta", NULL},
	             {"", NULL}};

	for (size_t i = 0; i < RP_COUNT(cases); i++) {
		struct rp_str value = rp_attr(rp_str(cases[i].attrs), "tag");

		CHECK(cases[i].value ? value.p && rp_str_is(value, cases[i].value) : !value.p);
	}
}

int
main(void)
{
	check_ids();
	check_escapes();
	check_attrs();
	check_places();
	check_numbers();
	check_times();
	check_names();
	rp_buf_free(&text);
	return 0;
}
