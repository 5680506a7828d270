/* Writes the critical path and the messages for timeline_waits.js. */
#include "plot/timeline_draw.h"

static int32_t
last_rank_of(const struct rp_line *line)
{
	const struct rp_rankset *ranks = &line->last->ranks;

	return ranks->n ? ranks->v[ranks->n - 1].last : -1;
}

/* The first line that stands for RANK, or RP_NO_LINE. */
static uint32_t
line_of(const struct rp_lines *lines, int32_t rank)
{
	size_t low = 0, high = lines->all.n;

	while (low < high)
		if (last_rank_of(&lines->all.v[(low + high) / 2]) < rank)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low < lines->all.n && lines->all.v[low].first->ranks.n &&
	               lines->all.v[low].first->ranks.v->first <= rank
	           ? (uint32_t)low
	           : RP_NO_LINE;
}

static void
put_time(struct rp_markup *doc, int64_t time)
{
	int64_t origin = doc->data->timeline.start;

	rp_put_number(doc, (uint64_t)RP_MAX(time, origin) - (uint64_t)origin);
}

static void
put_critical_path(struct rp_markup *doc, const struct rp_waits *waits, size_t limit)
{
	size_t start = doc->out.n;

	for (size_t i = 0; i < waits->segments.n; i++) {
		const struct rp_critical_segment *segment = &waits->segments.v[i];
		uint32_t line = line_of(&doc->data->timeline.lines, segment->rank);

		if (line == RP_NO_LINE)
			continue;
		rp_put_number(doc, line);
		put_time(doc, segment->start);
		put_time(doc, segment->end);
	}
	if (doc->out.n > limit)
		doc->out.n = start;
}

/* Returns whether those are all of the trace's. */
static bool
put_messages(struct rp_markup *doc, const struct rp_waits *waits, size_t limit)
{
	const struct rp_lines *lines = &doc->data->timeline.lines;
	size_t count = 0;

	for (; count < waits->messages.n && doc->out.n < limit; count++) {
		const struct rp_waited_message *message = &waits->messages.v[count];
		uint32_t from = line_of(lines, message->sender),
		         to = line_of(lines, message->receiver);

		if (from == RP_NO_LINE || to == RP_NO_LINE)
			continue;
		rp_put_number(doc, (uint64_t)message->sender);
		rp_put_number(doc, (uint64_t)message->receiver);
		rp_put_number(doc, from);
		rp_put_number(doc, to);
		put_time(doc, message->sent);
		put_time(doc, message->received);
		rp_put_number(doc, (uint64_t)message->bytes);
		rp_put_number(doc, (uint64_t)message->waited);
	}
	return count == waits->messages.n && count < RP_MOST_DRAWN_MESSAGES;
}

void
rp_timeline_waits_json(struct rp_markup *doc, size_t room)
{
	static const struct rp_waits none;
	const struct rp_waits *waits = doc->data->has_efficiency ? doc->data->waits : &none;
	size_t limit = doc->out.n + room;
	bool has_all;

	doc->json.space = "\n";
	rp_begin_numbers(doc, "critical");
	if (doc->data->has_critical_path)
		put_critical_path(doc, waits, limit);
	rp_end_numbers(doc);
	doc->json.space = "\n";
	rp_begin_numbers(doc, "messages");
	has_all = put_messages(doc, waits, limit);
	rp_end_numbers(doc);
	rp_json_bool(&doc->json, "hasAllMessages", has_all);
}
