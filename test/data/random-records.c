/* random-records SEED COUNT [mixed|hosts|costs|stacks|repeats]: seeded input for property tests. */
#include "../unit/check.h"

static void
print_path(int longest, const char *type)
{
	for (int depth = 1 + pick(longest); depth > 0; depth--)
		printf("f%d|x.c:%d%s%s", pick(3), pick(2), type, depth > 1 ? ";" : "\t");
}

/* Few times and lengths, so that there are ties; `n` tells records apart. */
static void
print_mixed(int n)
{
	static const char *const kinds[] = {"span", "span", "span", "sample", "future", "prof"};
	int kind = pick(6);

	printf("%s\trank=%d", kinds[kind], pick(12));
	if (pick(8))
		printf("/thread=%d", pick(11));
	if (kind == 5)
		printf("\t-");
	else
		printf("\t%d", pick(2) ? pick(40) - 20 : pick(1000000));
	printf("\t%d\t", pick(4));
	print_path(4, "");
	printf("n=%d\n", n);
}

static void
print_hosts(int n)
{
	static const char *const hosts[] = {
	    "?:7", "3:7", "?:8", "?:2831099776", "0:-1463867520", "?:18446744072245684096",
	    "1",   "2:9"};
	bool is_proc = pick(4) == 0;
	int rank = pick(9);

	printf("%s\t", is_proc ? "proc" : "prof");
	if (rank == 8 || pick(8))
		printf("node=%s%s", hosts[pick(8)], rank < 8 ? "/" : "");
	if (rank < 8)
		printf(pick(12) ? "rank=%d" : "rank=%d-8", rank);
	if (!is_proc)
		printf(pick(3) ? "/thread=%d" : "/thread=?:10%d", pick(3));
	printf("\t-\t1\t-\tn=%d", n);
	printf(is_proc && pick(3) ? " host=h%d\n" : "\n", pick(3));
}

/* A thread's kind follows from its number, since it may have only one. */
static void
print_costs(int n)
{
	static const char *const kinds[] = {"span", "sample", "prof"}, *const attrs[] = {
	                                                                   "-", "-", "bytes=8",
	                                                                   "metric=flops"};
	int rank = pick(8), thread = pick(3);

	if (pick(30) == 0) {
		printf("proc\trank=%d\t0\t%d\t-\tsize=8 host=h%d\n", rank, pick(100000), rank / 3);
		printf("peak\trank=%d\t-\t%d\t-\tspace=Host\n", rank, 1024 * pick(50));
		return;
	}
	printf("%s\trank=%d/thread=%d\t%d\t%d\t", kinds[thread], rank, thread, n, pick(1000));
	print_path(4, pick(4) ? "|region" : "|mpi");
	printf("%s\n", attrs[pick(4)]);
}

static void
print_stacks(int n)
{
	printf("proc\trank=%d\t-\t-\t-\thost=h%d state=%s\n", n, n / 16,
	       pick(20) ? "running" : "stopped");
	for (int thread = 0; thread < 2; thread++) {
		printf("stack\trank=%d/thread=%d\t-\t-\tmain;%s", n, thread,
		       pick(2) ? "PMPI_Wait;" : "");
		print_path(3, "");
		printf("-\n");
	}
}

static const char *
one_of(const char *const *texts, int usual, int all)
{
	return texts[pick(pick(12) ? usual : all)];
}

#define ONE_OF(texts, usual) one_of(texts, usual, sizeof(texts) / sizeof(*(texts)))
#define LONG "a_name_so_long_that_what_stands_before_it_is_over_64_bytes_from_the_end"

/* Lines much like those before, of which some differ in a way that matters, or are bad. */
static void
print_repeats(int n)
{
	static const char *const ids[] = {
	    "node=?:7/rank=0",
	    "node=0:8/rank=1",
	    "node=?:7/rank=2-3",
	    "node=9:9",
	    "rank=x",
	    "node=?:18446744072245684096/rank=100000:4194304/core=1000:1000"};
	static const char *const numbers[] = {
	    "5", "70000", "1234567890123456", "12345678901234567", "-", "-1", "1x", ""};
	static const char *const paths[] = {"a",          "a;b||region", "a;??|m+0x1",
	                                    "a;??|m+0x2", ("x;" LONG),   ("y;" LONG),
	                                    "-",          "a\\x3b",      ""};
	static const char *const attrs[] = {"-",        "-",
	                                    "bytes=8",  "bytes=9",
	                                    "bytes=x",  "calls=3",
	                                    "calls=-1", "metric=flops",
	                                    "open=1",   "bytes=8 open=1",
	                                    "stray",    "=1",
	                                    "snap=x",   ("k=" LONG " metric=flops"),
	                                    "",         "k=v "};
	int thread = pick(3);

	printf("%s\t%s/thread=%d\t",
	       pick(60)  ? thread ? "span" : "sample"
	       : pick(2) ? "proc"
	                 : "future",
	       ONE_OF(ids, 2), thread);
	if (pick(20))
		printf("%d\t", n + pick(3));
	else
		printf("%s\t", ONE_OF(numbers, 4));
	printf("%s\t", thread ? ONE_OF(numbers, 2) : "3");
	printf("%s\t", ONE_OF(paths, 6));
	printf("%s\n", ONE_OF(attrs, 3));
}

int
main(int argc, char **argv)
{
	void (*print)(int) = argc < 4                      ? print_mixed
	                     : !strcmp(argv[3], "hosts")   ? print_hosts
	                     : !strcmp(argv[3], "costs")   ? print_costs
	                     : !strcmp(argv[3], "repeats") ? print_repeats
	                                                   : print_stacks;

	CHECK(argc >= 3);
	*random_state() = (uint64_t)argument(argv, 1);
	for (int n = 0; n < argument(argv, 2); n++)
		print(n);
	return 0;
}
