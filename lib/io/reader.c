/*
 * Cuts the input into blocks for the workers, and puts their results back in order. Workers take
 * blocks under a lock and parse them in parallel. Whatever depends on earlier lines (line numbers,
 * begin and end lines, messages, output) happens during the block's turn, in input order.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "base/hashtable.h"
#include "io/block.h"
#include "io/gzip.h"
#include "io/operands.h"
#include "io/reader_private.h"

enum { USUAL_ID_LIMIT = 1 << 14, ID_BYTES = 320, CHUNK_BYTES = 256 << 10, MOST_LENT = 4096 };

struct worker {
	struct rp_reader *reader;
	struct rp_block *block;
	pthread_t thread;
	int index;
};

struct rp_reader {
	struct rp_intake *intake;
	struct rp_input *inputs;
	size_t count, economy;
	bool will_rewind, lends;
	RP_ARRAY(struct rp_str) lent; /* the mappings of inputs that have ended */
	struct rp_writer *tied;
	struct rp_block *current; /* of rp_read */

	pthread_mutex_t lock; /* over the next three */
	size_t at;
	uint64_t next_turn;
	int started;

	struct rp_reading reading;
	struct rp_seen_processes *processes, own_processes;
	const struct rp_pass *pass;
	struct worker *workers;
};

static struct rp_reader *
create(struct rp_intake *intake, size_t count)
{
	struct rp_reader *in = rp_alloc(1, sizeof(*in));

	in->intake = in->reading.intake = intake;
	in->count = count;
	in->processes = &in->own_processes;
	in->inputs = rp_alloc(count, sizeof(*in->inputs));
	in->workers = rp_alloc((size_t)intake->threads, sizeof(*in->workers));
	in->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	in->reading.turns = RP_TURNS_INIT;
	in->reading.stopped = intake->failed;
	return in;
}

struct rp_reader *
rp_reader_open(struct rp_intake *intake, char *const *operands, int count)
{
	rp_files files = {0};
	struct rp_reader *in;

	intake->failed |= !rp_files_add_operands(&files, operands, count);
	in = create(intake, files.n);
	for (size_t i = 0; i < files.n; i++) {
		in->inputs[i].path = files.v[i].path;
		in->inputs[i].name = strcmp(files.v[i].path, "-") == 0 ? "stdin" : files.v[i].path;
	}
	free(files.v);
	return in;
}

struct rp_reader *
rp_reader_on(struct rp_intake *intake, struct rp_source *source)
{
	struct rp_reader *in = create(intake, 1);

	in->inputs->name = in->inputs->path = rp_strdup(rp_str(rp_source_name(source)));
	in->inputs->source = source;
	return in;
}

static void
destroy_blocks(struct rp_reader *in)
{
	for (int i = 0; i < in->intake->threads; i++) {
		struct rp_block *block = in->workers[i].block;

		if (!block)
			continue;
		rp_table_destroy(block->ids);
		rp_buf_free(&block->space);
		rp_buf_free(&block->packed);
		rp_buf_free(&block->mended);
		rp_buf_free(&block->lone_text);
		free(block->procs.v);
		free(block);
		in->workers[i].block = NULL;
	}
	in->current = NULL;
}

static void
unmap_lent(struct rp_reader *in)
{
	for (size_t i = 0; i < in->lent.n; i++)
		rp_unmap(in->lent.v[i].p, in->lent.v[i].n);
	in->lent.n = 0;
}

void
rp_reader_close(struct rp_reader *in)
{
	if (!in)
		return;
	for (size_t i = 0; i < in->count; i++) {
		rp_source_close(in->inputs[i].source);
		if (in->inputs[i].spool)
			close(in->inputs[i].spool);
		free(in->inputs[i].path);
	}
	if (in->reading.cancel)
		close(in->reading.cancel);
	destroy_blocks(in);
	unmap_lent(in);
	rp_seen_processes_free(&in->own_processes);
	free(in->lent.v);
	free(in->workers);
	free(in->inputs);
	free(in);
}

void
rp_reader_tie(struct rp_reader *in, struct rp_writer *out)
{
	in->tied = out;
}

void
rp_reader_share_processes(struct rp_reader *in, struct rp_seen_processes *seen)
{
	in->processes = seen;
}

void
rp_reader_economize(struct rp_reader *in, size_t bytes)
{
	in->economy = bytes;
}

void
rp_reader_lend(struct rp_reader *in)
{
	in->lends = true;
}

/* A process can have only so many mappings. */
static bool
is_lent(const struct rp_block *block)
{
	const struct rp_reader *in = block->reader;

	return in->lends && in->lent.n < MOST_LENT && block->status != RP_CHUNK_FAILED &&
	       rp_source_is_mapped(block->input->source);
}

size_t
rp_block_lent(const struct rp_block *block)
{
	return is_lent(block) ? block->text.n : 0;
}

void
rp_block_reclaim(struct rp_block *block)
{
	if (is_lent(block))
		rp_source_release(block->input->source, rp_str_head(block->text, 0));
	unmap_lent(block->reader);
}

void
rp_reader_expect_rewind(struct rp_reader *in)
{
	in->will_rewind = true;
}

void
rp_reader_rewind(struct rp_reader *in)
{
	for (size_t i = 0; i < in->count; i++)
		in->inputs[i].lines = in->inputs[i].begins = in->inputs[i].ends = 0;
	destroy_blocks(in);
	in->reading.rewound = true;
	in->at = 0;
}

static struct rp_source *
reopen(const struct rp_input *input)
{
	struct rp_source *source;

	if (!input->length)
		return rp_source_open("/dev/null");
	if (input->spool) {
		lseek(input->spool, 0, SEEK_SET);
		source = rp_source_adopt(fcntl(input->spool, F_DUPFD_CLOEXEC, 3), input->name);
	} else {
		if (strcmp(input->path, "-") == 0)
			lseek(STDIN_FILENO, input->origin, SEEK_SET);
		source = rp_source_open(input->path);
	}
	if (source)
		rp_source_tuning(source)->limit = input->length;
	return source;
}

/* Returns 0, an errno value, or -1 for a failure that has been reported. */
static int
open_input(struct rp_reader *in, struct rp_input *input)
{
	struct rp_source_tuning *tuning;

	if (!input->source &&
	    !(input->source = in->reading.rewound ? reopen(input) : rp_source_open(input->path)))
		return errno;
	tuning = rp_source_tuning(input->source);
	if (in->reading.cancel)
		tuning->cancel = in->reading.cancel;
	if (in->economy && !in->lends)
		tuning->chunk_size = RP_MIN(in->economy / 2, CHUNK_BYTES);
	if (in->reading.rewound)
		return 0;
	input->origin = rp_source_origin(input->source);
	if (in->will_rewind && input->origin < 0) {
		int spool = rp_scratch_file();

		if (spool < 0)
			return -1;
		tuning->copy_to = input->spool = spool;
	}
	return 0;
}

/* Fills BLOCK with the next piece of input. The caller holds the lock or is alone. */
static bool
take_block(struct rp_reader *in, struct rp_block *block)
{
	struct rp_input *input;

	if (in->reading.stopped || in->at == in->count)
		return false;
	input = &in->inputs[in->at];
	block->input = input;
	block->turn = in->next_turn++;
	block->open_error = input->opened ? 0 : open_input(in, input);
	block->packed.n = 0;
	if (!block->open_error)
		rp_source_tuning(input->source)->stride = block->stride;
	if (block->open_error)
		block->status = RP_CHUNK_FAILED;
	else if (rp_source_next_packed(input->source, &block->packed))
		block->status = RP_CHUNK_LINES;
	else
		block->status = rp_source_next(input->source, &block->space, &block->text);
	input->opened = block->status == RP_CHUNK_LINES;
	if (!input->opened)
		in->at++;
	return true;
}

/* What is left to do after taking a block, and needs no lock. */
static void
prepare(struct rp_block *block)
{
	if (block->packed.n) {
		if (!rp_gzip_unpack(rp_codecs[0], &block->space, rp_buf_str(&block->packed)))
			block->status = RP_CHUNK_FAILED;
		block->text = rp_buf_str(&block->space);
	}
	if (block->status == RP_CHUNK_FAILED)
		block->text = RP_STR("");
	rp_block_start(block);
}

/* After the last block of an input, reports a failure or a missing end. */
static void
close_input(struct rp_reader *in, struct rp_block *block)
{
	struct rp_input *input = block->input;

	if (block->status == RP_CHUNK_FAILED) {
		if (block->packed.n)
			rp_error("%s: damaged gzip data after line %" PRIu64, input->name,
			         input->lines);
		else if (block->open_error >= 0)
			rp_error("%s: %s", input->name,
			         block->open_error ? strerror(block->open_error)
			                           : rp_source_error(input->source));
		rp_reading_stop(&in->reading);
		return;
	}
	if (block->status == RP_CHUNK_CUT)
		rp_block_cut_short(block, "the gzip stream is cut short");
	else if (input->lines + block->lines == 0)
		rp_block_cut_short(block, "the input is empty, so its producer failed");
	else if (input->begins + block->begins > input->ends + block->ends)
		rp_block_cut_short(block,
		                   "there is no end line, so the producer failed or still runs");
	input->length = rp_source_consumed(input->source);
	if (is_lent(block))
		*RP_PUSH(in->lent) = rp_source_take_map(input->source);
	rp_source_close(input->source);
	input->source = NULL;
}

/*
 * Commits a block in its turn. If it has a bad line, the records before that are still delivered.
 */
static void
commit(struct rp_reader *in, struct rp_block *block, int worker)
{
	struct rp_input *input = block->input;
	const struct rp_pass *pass = in->pass;

	rp_turn_await(&in->reading.turns, block->turn);
	if (!in->reading.stopped)
		rp_seen_processes_take(in->processes, &block->procs, rp_block_place(block, 0),
		                       in->intake);
	if ((!in->reading.stopped || block->failed) && pass && pass->commit &&
	    !pass->commit(pass->context, worker, block))
		rp_reading_stop(&in->reading);
	if (!in->reading.stopped && block->status != RP_CHUNK_LINES)
		close_input(in, block);
	else if (!in->reading.stopped && !is_lent(block))
		rp_source_release(input->source, block->text);
	for (int kind = 0; !in->reading.rewound && kind < RP_KINDS; kind++)
		in->intake->seen[kind] += block->seen[kind];
	input->has_records = rp_block_has_records(block);
	input->lines += block->lines;
	input->begins += block->begins;
	input->ends += block->ends;
	rp_turn_end(&in->reading.turns);
}

static struct rp_block *
block_of(struct rp_reader *in, struct worker *worker)
{
	if (!worker->block) {
		worker->block = rp_alloc(1, sizeof(*worker->block));
		worker->block->reader = in;
		worker->block->reading = &in->reading;
		worker->block->stride = CHUNK_BYTES;
		worker->block->scan = rp_scanners()[0];
		worker->block->ids = rp_id_cache_create();
		worker->block->id_limit = in->economy ? in->economy / 2 / ID_BYTES : USUAL_ID_LIMIT;
	}
	return worker->block;
}

bool
rp_read(struct rp_reader *in, struct rp_record *rec)
{
	while (!in->current || !rp_next(in->current, rec)) {
		if (in->current)
			commit(in, in->current, 0);
		in->current = NULL;
		if (in->tied && !rp_writer_flush(in->tied))
			rp_reading_stop(&in->reading);
		if (!take_block(in, block_of(in, in->workers)))
			return false;
		in->current = in->workers->block;
		prepare(in->current);
	}
	return true;
}

static void *work(void *argument);

/* Small inputs never start a thread. The caller holds the lock. */
static void
start_helper(struct rp_reader *in)
{
	struct worker *helper = &in->workers[in->started];

	if (in->started == in->intake->threads || in->next_turn < 3 || in->at == in->count)
		return;
	helper->reader = in;
	helper->index = in->started;
	if (pthread_create(&helper->thread, NULL, work, helper) == 0)
		in->started++;
}

/*
 * Committing in turn would hold all workers to the pace of the slowest, and shared cores differ a
 * lot in speed. So a worker that is early for its turn takes a larger block next time, and one that
 * is late takes a smaller one.
 */
static void
adjust_stride(struct rp_reader *in, struct rp_block *block)
{
	if (in->reading.turns.now != block->turn)
		block->stride = RP_MIN(block->stride + block->stride / 4, CHUNK_BYTES * 3 / 2);
	else if (in->intake->threads > 1)
		block->stride = RP_MAX(block->stride - block->stride / 32, CHUNK_BYTES / 2);
}

static void *
work(void *argument)
{
	struct worker *worker = argument;
	struct rp_reader *in = worker->reader;
	struct rp_block *block = block_of(in, worker);

	for (;;) {
		bool taken;

		pthread_mutex_lock(&in->lock);
		if ((taken = take_block(in, block)))
			start_helper(in);
		pthread_mutex_unlock(&in->lock);
		if (!taken)
			return NULL;
		prepare(block);
		in->pass->work(in->pass->context, worker->index, block);
		adjust_stride(in, block);
		commit(in, block, worker->index);
	}
}

bool
rp_read_blocks(struct rp_reader *in, const struct rp_pass *pass)
{
	if (in->intake->threads > 1 && !in->reading.cancel) {
		int cancel = eventfd(0, EFD_CLOEXEC);

		in->reading.cancel = RP_MAX(cancel, 0);
	}
	in->pass = pass;
	in->started = 1;
	in->workers->reader = in;
	work(in->workers);
	for (int i = 1; i < in->started; i++)
		pthread_join(in->workers[i].thread, NULL);
	in->pass = NULL;
	return !in->intake->failed;
}
