/* Tells where a line of a block stands in its file, and reports bad lines in input order. */
#include <inttypes.h>
#include <sys/eventfd.h>

#include <rankpipe/diag.h>

#include "io/block.h"
#include "io/sniff.h"

void
rp_reading_stop(struct rp_reading *reading)
{
	reading->intake->failed = true;
	reading->stopped = true;
	if (reading->cancel)
		eventfd_write(reading->cancel, 1);
}

struct rp_place
rp_block_place(struct rp_block *block, uint32_t line_in_block)
{
	rp_turn_await(&block->reading->turns, block->turn);
	return (struct rp_place){block->input->name, block->input->lines + line_in_block};
}

bool
rp_block_is_framed(struct rp_block *block)
{
	rp_turn_await(&block->reading->turns, block->turn);
	return block->begins || block->ends || block->input->begins || block->input->ends;
}

bool
rp_block_has_records(const struct rp_block *block)
{
	for (int kind = 0; kind < RP_KINDS; kind++)
		if (block->seen[kind])
			return true;
	return block->input->has_records;
}

void
rp_block_bad_line(struct rp_block *block, bool fatal, const char *why)
{
	struct rp_reading *reading = block->reading;
	struct rp_place place = rp_block_place(block, block->lines);
	const struct rp_signature *foreign = NULL;

	if (!reading->stopped) {
		bool may_be_foreign =
		    !block->sniffed && !rp_block_has_records(block) && !rp_block_is_framed(block);

		block->sniffed = true;
		if (may_be_foreign && (foreign = rp_sniff(block->text)))
			rp_refuse_format(place.file, foreign);
		else if (may_be_foreign && !reading->intake->skip_bad && rp_is_foreign(block->text))
			rp_refuse_unknown(place.file, "it has no records");
		else if (fatal)
			rp_error("%s:%" PRIu64 ": %s", place.file, place.line, why);
		else if ((reading->rewound && reading->intake->skip_bad) ||
		         rp_intake_bad_line(reading->intake, place, why))
			return;
		block->failed = true;
		rp_reading_stop(reading);
	}
	block->next = block->end;
	block->stop = block->stops_end;
}

void
rp_block_fail(struct rp_block *block, const char *why)
{
	rp_block_bad_line(block, true, why);
}

void
rp_block_cut_short(struct rp_block *block, const char *why)
{
	struct rp_place place = rp_block_place(block, block->lines);

	if (!block->input->cut && !block->reading->stopped)
		rp_intake_cut_short(block->reading->intake, place, why);
	block->input->cut = true;
}
