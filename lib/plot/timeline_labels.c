/* Makes the labels of a timeline. */
#include "plot/timeline_draw.h"

/* A trace that starts later than this many times its length has a clock that means nothing. */
enum { FAR_START = 1000, ID_BYTES = 80 };

void
rp_label_thread(struct rp_markup *doc, const struct rp_thread *thread)
{
	const char *gpu = " gpu ";
	size_t from = doc->text.n;

	rp_words(doc, "rank%s ", rp_rankset_count(&thread->ranks) == 1 ? "" : "s");
	rp_rankset_format(&doc->text, &thread->ranks, 2);
	for (int kind = RP_THREAD; kind < RP_PARTS; kind++) {
		struct rp_id_part part = thread->id.part[kind];

		if (!part.present || (kind == RP_THREAD && !part.logical))
			continue;
		rp_buf_adds(&doc->text, kind == RP_THREAD ? " thread " : gpu);
		rp_buf_add_number(&doc->text, rp_part_number(part));
		gpu = kind == RP_THREAD ? gpu : ".";
	}
	rp_limit_text(doc, from, ID_BYTES);
}

void
rp_label_outlier(struct rp_markup *doc, const struct rp_outlier *outlier)
{
	const struct rp_timeline *timeline = &doc->data->timeline;

	rp_label_thread(doc, outlier->thread);
	rp_words(doc, ": ");
	rp_label_frame(doc, rp_frame_split(rp_tree_frame(timeline->tree, outlier->node)));
	rp_words(doc, " took ");
	rp_label_seconds(doc, (double)outlier->length / 1e9);
	if (outlier->usual < 0) {
		rp_words(doc, ", and no other thread has it");
	} else {
		rp_words(doc, ", usually ");
		rp_label_seconds(doc, outlier->usual / 1e9);
	}
}

int64_t
rp_axis_origin(const struct rp_timeline *timeline)
{
	bool is_near =
	    timeline->start >= 0 && (uint64_t)timeline->start / FAR_START <= timeline->length;

	return is_near ? 0 : timeline->start;
}

void
rp_label_timeline(struct rp_markup *doc)
{
	const struct rp_timeline *timeline = &doc->data->timeline;
	const struct rp_lines *lines = &timeline->lines;

	rp_label_counted(doc, lines->threads, "thread");
	rp_words(doc, " over ");
	rp_label_seconds(doc, (double)timeline->length / 1e9);
	rp_words(doc, ", from the start of the first record to the end of the last");
	if (lines->per_line > 1)
		rp_words(doc, ". Each line shows the most unusual of %zu neighbours",
		         lines->per_line);
	else if (lines->all.n <= RP_TIMELINE_HEIGHT / 2)
		rp_words(doc, ". Regions that share a pixel are stacked");
	rp_words(doc, ".\n");
	if (timeline->has_margins) {
		rp_words(doc, "The view opens on the ");
		rp_label_seconds(doc, (double)(timeline->busy_to - timeline->busy_from) / 1e9);
		rp_words(doc, " in which the threads are busy. Zoom out to see ");
		if (timeline->strays)
			rp_label_counted(doc, timeline->strays, "stray span");
		rp_buf_adds(&doc->text, timeline->strays ? " too.\n" : "the rest.\n");
	}
	if (doc->data->has_efficiency && doc->data->waits->aligned)
		rp_words(
		    doc,
		    "The ranks' clocks disagree, so a message may seem to arrive before it is sent. "
		    "trace-align corrects that.\n");
	if (lines->idle) {
		rp_words(doc, "Left out: ");
		rp_label_counted(doc, lines->idle, "idle thread");
		rp_words(doc, " of ");
		rp_rankset_phrase(&doc->text, &lines->idle_ranks, RP_USUAL_RANGES);
		rp_words(doc, " (--idle shows all).\n");
	}
	if (timeline->folded_paths) {
		rp_words(doc, "Drawn as their callers or as others: the smallest ");
		rp_label_counted(doc, timeline->folded_paths, "path");
		rp_words(doc, ".\n");
	}
}
