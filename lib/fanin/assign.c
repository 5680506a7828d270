/*
 * Every rank lists what it sees. Ranks with equal lists form a view, and only the first of each
 * sends its list to the root, so a shared file system costs one list however many ranks there are.
 * The root numbers the files, and deals each to the ranks of the first view that has it.
 */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hash.h"
#include "base/number.h"
#include "fanin/assign.h"
#include "record/operands.h"

struct view {
	RP_ARRAY(int) ranks;
	int64_t groups, dealt; /* a group is the files of one rank, or else one file */
	const struct file *last;
};

struct file {
	struct view *view;
	int64_t size;
	int32_t pattern, rank, index; /* the index is in its view's list */
};

struct card {
	int32_t index, input;
};

struct dealer {
	struct rp_table *views, *files;
	struct rp_buf *hands; /* of cards */
	struct rp_rankset differing;
	bool in_runs; /* neighbours go to one rank, whose reduced rank sets then stay short */
};

void
rp_hand_free(rp_hand *hand)
{
	for (size_t i = 0; i < hand->n; i++)
		free(hand->v[i].path);
	free(hand->v);
}

/* A directory that has no records on this host is no failure, as long as another's has. */
static void
add_match(rp_hand *seen, struct rp_file match, int pattern)
{
	struct rp_buf unsaid = {0}, *outer;
	rp_files files = {0};
	struct stat st;

	if (match.rank >= 0 && !rp_str_ends(rp_str(match.path), "/") &&
	    rp_str_find(rp_str_basename(rp_str(match.path)), ".rp"))
		st.st_mode = S_IFREG; /* Spares a shared file system most questions. */
	else if (stat(match.path, &st) != 0)
		st.st_mode = S_IFREG;
	if (!S_ISDIR(st.st_mode)) {
		*RP_PUSH(*seen) =
		    (struct rp_assignment){match.path, match.rank, pattern, match.rank >= 0};
		return;
	}
	outer = rp_diag_divert(&unsaid);
	if (!rp_files_add_directory(&files, match.path) && access(match.path, R_OK) != 0)
		*RP_PUSH(files) = (struct rp_file){rp_strdup(rp_str(match.path)), -1};
	rp_diag_divert(outer);
	for (size_t i = 0; i < files.n; i++)
		*RP_PUSH(*seen) =
		    (struct rp_assignment){files.v[i].path, match.rank, pattern, true};
	rp_buf_free(&unsaid);
	free(files.v);
	free(match.path);
}

/* Until the files are numbered, the input of each is its pattern. */
static bool
look(struct rp_operands patterns, rp_hand *seen)
{
	bool ok = true;

	for (int pattern = 0; pattern < patterns.count; pattern++) {
		rp_files matches = {0};

		ok &= rp_files_add_matches(&matches, patterns.names[pattern]);
		for (size_t i = 0; i < matches.n; i++)
			add_match(seen, matches.v[i], pattern);
		free(matches.v);
	}
	return ok;
}

/*
 * Lists each file as "PATTERN RANK SIZE NAME", a NUL, a version and a NUL. A name with a rank in it
 * is one file wherever it is seen. Any other may be a different file on each host, so its size and
 * time are its version.
 */
static void
describe(struct rp_buf *list, const rp_hand *seen, bool with_sizes)
{
	list->n = 0;
	for (const struct rp_assignment *file = seen->v; file < seen->v + seen->n; file++) {
		struct stat st = {0};

		if (with_sizes || file->rank < 0)
			stat(file->path, &st);
		rp_buf_printf(list, "%d %d %" PRId64 " %s%c", file->input, file->rank,
		              (int64_t)st.st_size, file->path, '\0');
		if (file->rank < 0)
			rp_buf_printf(list, "%" PRId64 ".%09ld %" PRId64,
			              (int64_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec,
			              (int64_t)st.st_size);
		rp_buf_addc(list, '\0');
	}
}

static void
enrol(struct dealer *dealer, struct view *view, struct rp_str list, bool *matched)
{
	for (int32_t index = 0; list.n; index++) {
		struct file file = {view, .rank = -1, .index = index}, *known;
		struct rp_str key;
		bool fresh;

		rp_parse_index(rp_str_cut(&list, ' '), &file.pattern);
		rp_parse_index(rp_str_cut(&list, ' '), &file.rank);
		rp_parse_int64(rp_str_cut(&list, ' '), &file.size);
		key = rp_str_cut(&list, '\0');
		key.n += 1 + rp_str_cut(&list, '\0').n;
		matched[file.pattern] = true;
		known = rp_table_put(dealer->files, key, &fresh);
		if (fresh)
			*known = file;
		else if (file.rank >= 0 && file.size != known->size)
			rp_rankset_add(&dealer->differing, file.rank, file.rank);
	}
}

static int
compare_files(const void *a, const void *b)
{
	const struct file *x = a, *y = b;
	int order = x->pattern != y->pattern ? RP_COMPARE(x->pattern, y->pattern)
	                                     : RP_COMPARE(x->rank, y->rank);

	if (!order)
		order = strverscmp(rp_table_key(x).p, rp_table_key(y).p);
	return order ? order : rp_str_compare(rp_table_key(x), rp_table_key(y));
}

static bool
starts_group(const struct file *file)
{
	const struct file *last = file->view->last;

	file->view->last = file;
	return !last || file->rank < 0 || file->rank != last->rank;
}

/* A rank's files stay together, since its costs must be reduced together. */
static int
choose_reader(const struct dealer *dealer, const struct file *file, bool is_new_group)
{
	struct view *view = file->view;
	int64_t group = (view->dealt += is_new_group) - 1, readers = (int64_t)view->ranks.n;

	return view->ranks.v[dealer->in_runs ? group * RP_MIN(readers, view->groups) / view->groups
	                                     : group % readers];
}

static void
deal(struct dealer *dealer, struct rp_roster *roster)
{
	struct file **files = (struct file **)rp_table_sorted(dealer->files, compare_files);
	size_t count = rp_table_count(dealer->files);
	bool *starts = rp_alloc(count, sizeof(*starts));

	for (size_t i = 0; i < count; i++)
		files[i]->view->groups += starts[i] = starts_group(files[i]);
	for (size_t i = 0; i < count; i++) {
		struct card card = {files[i]->index, (int32_t)i};

		rp_buf_add(&dealer->hands[choose_reader(dealer, files[i], starts[i])],
		           RP_KEY(card));
		rp_roster_add(roster, files[i]->rank, rp_str(rp_table_key(files[i]).p));
	}
	free(starts);
	free(files);
}

/* Each pattern must match somewhere, or a typing mistake would lose data without a word. */
static bool
hear_views(struct dealer *dealer, struct rp_operands patterns, struct rp_buf *list)
{
	bool *matched = rp_alloc((size_t)patterns.count, sizeof(*matched)), ok = true;

	for (size_t i = 0; i < rp_table_count(dealer->views); i++) {
		struct view *view = rp_table_at(dealer->views, i);

		if (i > 0)
			rp_world_receive(view->ranks.v[0], list);
		enrol(dealer, view, rp_buf_str(list), matched);
	}
	for (int i = 0; i < patterns.count; i++)
		if (!matched[i])
			ok = rp_error("%s: no file matches", patterns.names[i]);
	if (dealer->differing.n) {
		list->n = 0;
		rp_rankset_phrase(list, rp_rankset_tidy(&dealer->differing), RP_USUAL_RANGES);
		rp_warn("hosts have different files for %s; only the first host's is read",
		        rp_buf_cstr(list));
	}
	free(matched);
	return ok;
}

static void
form_views(struct dealer *dealer, struct rp_world world, const uint64_t *hashes, int *leads)
{
	for (int rank = 0; rank < world.size; rank++) {
		struct view *view = rp_table_put(dealer->views, RP_KEY(hashes[rank]), NULL);

		leads[rank] = view->ranks.n == 0;
		*RP_PUSH(view->ranks) = rank;
	}
}

/* Leaves the root's own cards in CARDS. */
static void
hand_out(struct dealer *dealer, struct rp_world world, struct rp_buf *cards)
{
	cards->n = 0;
	rp_buf_add(cards, rp_buf_str(dealer->hands));
	for (int rank = 0; rank < world.size; rank++) {
		if (rank > 0)
			rp_world_send(rank, rp_buf_str(&dealer->hands[rank]));
		rp_buf_free(&dealer->hands[rank]);
	}
	for (size_t i = 0; i < rp_table_count(dealer->views); i++)
		free(((struct view *)rp_table_at(dealer->views, i))->ranks.v);
	rp_table_destroy(dealer->views);
	rp_table_destroy(dealer->files);
	rp_rankset_free(&dealer->differing);
	free(dealer->hands);
}

static void
pick_up(rp_hand *hand, rp_hand *seen, struct rp_str cards)
{
	for (struct card card; seen->n && cards.n; cards = rp_str_from(cards, sizeof(card))) {
		memcpy(&card, cards.p, sizeof(card));
		seen->v[card.index].input = card.input;
		*RP_PUSH(*hand) = seen->v[card.index];
		seen->v[card.index].path = NULL;
	}
	rp_hand_free(seen);
}

bool
rp_assign_files(struct rp_world world, const struct rp_gather_options *options, rp_hand *hand,
                struct rp_roster *roster)
{
	int *leads = rp_alloc((size_t)world.size, sizeof(*leads));
	struct dealer dealer = {.in_runs = options->reduce != NULL};
	struct rp_buf list = {0};
	rp_hand seen = {0};
	bool ok = look(options->operands, &seen);
	uint64_t hash, *hashes;

	describe(&list, &seen, false);
	hash = rp_hash(rp_buf_str(&list));
	if ((hashes = rp_world_collect(world, RP_KEY(hash)))) {
		dealer.views = rp_table_create(sizeof(struct view));
		dealer.files = rp_table_create(sizeof(struct file));
		dealer.hands = rp_alloc((size_t)world.size, sizeof(*dealer.hands));
		form_views(&dealer, world, hashes, leads);
	}
	rp_world_share(world, leads, world.size);
	if (leads[world.rank])
		describe(&list, &seen, true);
	if (hashes) {
		ok &= hear_views(&dealer, options->operands, &list);
		deal(&dealer, roster);
		hand_out(&dealer, world, &list);
	} else {
		if (leads[world.rank])
			rp_world_send(0, rp_buf_str(&list));
		rp_world_receive(0, &list);
	}
	pick_up(hand, &seen, rp_buf_str(&list));
	rp_buf_free(&list);
	free(hashes);
	free(leads);
	return ok;
}
