/*
 * Every rank lists what it sees. Ranks with equal lists form a view, and only the first of each
 * sends its list to the root, so a shared file system costs one list however many ranks there are.
 * The root deals each file to the ranks of the first view that has it.
 */
#include <inttypes.h>
#include <mpi.h>
#include <sys/stat.h>

#include <rankpipe/diag.h>

#include "base/hash.h"
#include "base/number.h"
#include "base/table.h"
#include "fanin/assign.h"

struct view {
	RP_ARRAY(int) ranks;
	size_t dealt;
};

struct dealer {
	struct rp_table *views, *files;
	RP_ARRAY(int) * hands; /* for each rank, indices into its list */
	struct rp_rankset ranks, differing;
};

static void
add_version(struct rp_buf *list, const char *path, bool with_time)
{
	struct stat st = {0};

	stat(path, &st);
	rp_buf_printf(list, "%" PRId64, (int64_t)st.st_size);
	if (with_time)
		rp_buf_printf(list, "@%" PRId64 ".%ld", (int64_t)st.st_mtim.tv_sec,
		              st.st_mtim.tv_nsec);
}

/*
 * Lists each file as "RANK SIZE NAME" and a NUL. A name with a rank in it is one file wherever it
 * is seen. Any other may be a different file on each host, so its size and time join the name.
 */
static void
describe(struct rp_buf *list, const rp_files *files, bool with_sizes)
{
	list->n = 0;
	for (size_t i = 0; i < files->n; i++) {
		rp_buf_printf(list, "%d ", files->v[i].rank);
		if (with_sizes)
			add_version(list, files->v[i].path, false);
		rp_buf_printf(list, " %s ", files->v[i].path);
		if (files->v[i].rank < 0)
			add_version(list, files->v[i].path, true);
		rp_buf_addc(list, '\0');
	}
}

static void
deal_list(struct dealer *dealer, struct view *view, struct rp_str list)
{
	for (int index = 0; list.n; index++) {
		struct rp_str name = rp_str_cut(&list, '\0');
		int32_t rank = -1;
		int64_t size = 0, *first_size;
		bool fresh;

		rp_parse_index(rp_str_cut(&name, ' '), &rank);
		rp_parse_int64(rp_str_cut(&name, ' '), &size);
		first_size = rp_table_put(dealer->files, name, &fresh);
		if (rank >= 0)
			rp_rankset_add(fresh || size == *first_size ? &dealer->ranks
			                                            : &dealer->differing,
			               rank, rank);
		if (fresh) {
			int reader = view->ranks.v[view->dealt++ % view->ranks.n];

			*first_size = size;
			*RP_PUSH(dealer->hands[reader]) = index;
		}
	}
}

static void
warn_of_oddities(struct dealer *dealer)
{
	struct rp_rankset gaps = {0};

	if (rp_rankset_tidy(&dealer->ranks)->n)
		rp_rankset_add(&gaps, 0, dealer->ranks.v[dealer->ranks.n - 1].last);
	rp_rankset_subtract(&gaps, &dealer->ranks);
	rp_warn_of_ranks("there is no file for", &gaps, "");
	rp_warn_of_ranks("hosts have different files for", &dealer->differing,
	                 "; only the first host's is read");
	rp_rankset_free(&dealer->ranks);
}

static void
receive(struct rp_buf *bytes, int from)
{
	MPI_Status status;
	int size;

	MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
	MPI_Get_count(&status, MPI_BYTE, &size);
	bytes->n = 0;
	MPI_Recv(rp_buf_room(bytes, (size_t)size), size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
	         MPI_STATUS_IGNORE);
	bytes->n = (size_t)size;
}

/* The root's part. Leaves its own hand in LIST, and returns how many files there are. */
static size_t
deal(struct rp_world world, const uint64_t *hashes, const rp_files *seen, struct rp_buf *list)
{
	struct dealer dealer = {rp_table_create(sizeof(struct view)),
	                        rp_table_create(sizeof(int64_t)),
	                        rp_alloc((size_t)world.size, sizeof(*dealer.hands)),
	                        {0},
	                        {0}};
	int *leads = rp_alloc((size_t)world.size, sizeof(*leads)), own;
	size_t count;

	for (int rank = 0; rank < world.size; rank++) {
		struct view *view = rp_table_put(dealer.views, RP_KEY(hashes[rank]), NULL);

		leads[rank] = view->ranks.n == 0;
		*RP_PUSH(view->ranks) = rank;
	}
	if (world.size > 1)
		MPI_Scatter(leads, 1, MPI_INT, &own, 1, MPI_INT, 0, MPI_COMM_WORLD);
	describe(list, seen, true);
	for (size_t i = 0; i < rp_table_count(dealer.views); i++) {
		struct view *view = rp_table_at(dealer.views, i);

		if (i > 0)
			receive(list, view->ranks.v[0]);
		deal_list(&dealer, view, rp_buf_str(list));
		free(view->ranks.v);
	}
	list->n = 0;
	for (int rank = 0; rank < world.size; rank++) {
		struct rp_str hand = {(const char *)dealer.hands[rank].v,
		                      dealer.hands[rank].n * sizeof(int)};

		if (rank == 0)
			rp_buf_add(list, hand);
		else
			MPI_Send(hand.p, (int)hand.n, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
		free(dealer.hands[rank].v);
	}
	warn_of_oddities(&dealer);
	count = rp_table_count(dealer.files);
	rp_table_destroy(dealer.views);
	rp_table_destroy(dealer.files);
	free(dealer.hands);
	free(leads);
	return count;
}

/* Any other rank's part. Leaves its hand in LIST. */
static void
be_dealt(const rp_files *seen, struct rp_buf *list)
{
	int leads;

	MPI_Scatter(NULL, 1, MPI_INT, &leads, 1, MPI_INT, 0, MPI_COMM_WORLD);
	if (leads) {
		describe(list, seen, true);
		MPI_Send(list->p, (int)list->n, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
	}
	receive(list, 0);
}

/* Each pattern must match somewhere, or a typing mistake would lose data without a word. */
static bool
look(struct rp_world world, struct rp_operands patterns, rp_files *seen)
{
	int *matched = rp_alloc((size_t)patterns.count, sizeof(*matched));
	bool ok = true;

	for (int i = 0; i < patterns.count; i++) {
		size_t before = seen->n;

		ok &= rp_files_add_matches(seen, patterns.names[i]);
		matched[i] = seen->n > before;
	}
	if (world.size > 1)
		MPI_Allreduce(MPI_IN_PLACE, matched, patterns.count, MPI_INT, MPI_MAX,
		              MPI_COMM_WORLD);
	for (int i = 0; i < patterns.count && world.rank == 0; i++)
		if (!matched[i])
			ok = rp_error("%s: no file matches", patterns.names[i]);
	free(matched);
	return ok;
}

bool
rp_assign_files(struct rp_world world, struct rp_operands patterns, rp_files *mine)
{
	uint64_t *hashes = rp_alloc(world.rank == 0 ? (size_t)world.size : 1, sizeof(*hashes)),
	         hash;
	struct rp_buf list = {0};
	rp_files seen = {0};
	bool ok = look(world, patterns, &seen);

	describe(&list, &seen, false);
	*hashes = hash = rp_hash(rp_buf_str(&list));
	if (world.size > 1)
		MPI_Gather(&hash, 1, MPI_UINT64_T, hashes, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
	if (world.rank == 0)
		rp_info(RP_VERBOSE, "%zu files for %d ranks", deal(world, hashes, &seen, &list),
		        world.size);
	else
		be_dealt(&seen, &list);
	for (size_t at = 0; seen.n && at < list.n; at += sizeof(int)) {
		int index;

		memcpy(&index, list.p + at, sizeof(index));
		*RP_PUSH(*mine) = seen.v[index];
		seen.v[index].path = NULL;
	}
	rp_files_free(&seen);
	rp_buf_free(&list);
	free(hashes);
	return ok;
}
