/*
 * Writing a document in which users' text stays text. Words are first added to `text`, and reach
 * `out` only through rp_put_markup or rp_put_json, which escape them and empty it.
 */
#ifndef PLOT_MARKUP_H
#define PLOT_MARKUP_H

#include "plot/data.h"
#include "text/json.h"

struct rp_markup {
	const struct rp_plot_data *data;
	struct rp_buf out, text;
	struct rp_json json; /* writes to `out` */
};

/* Adds markup of our own. */
#define rp_put(doc, ...) rp_buf_printf(&(doc)->out, __VA_ARGS__)

/* For HTML or SVG, also inside an attribute; or as a JSON string that cannot end a script. */
void rp_put_markup(struct rp_markup *doc);
void rp_put_json(struct rp_markup *doc, const char *key);

/* Opens a JSON object for a script, and returns its writer. */
struct rp_json *rp_begin_json(struct rp_markup *doc);

/* A JSON string of packed numbers, for decodeRows in common.js. */
void rp_begin_numbers(struct rp_markup *doc, const char *key);
void rp_put_number(struct rp_markup *doc, uint64_t number);
void rp_end_numbers(struct rp_markup *doc);

/* The text between two pieces of markup. */
void rp_put_between(struct rp_markup *doc, const char *before, const char *after);

#define rp_words(doc, ...) rp_buf_printf(&(doc)->text, __VA_ARGS__)

/* Cuts the text after its first FROM bytes so that it takes at most BYTES, however it is put. */
void rp_limit_text(struct rp_markup *doc, size_t from, size_t bytes);

/* How many characters the text takes, counting the wide twice; and cutting it to that at one end.
 */
size_t rp_text_width(const struct rp_markup *doc);
void rp_keep_start(struct rp_markup *doc, size_t width);
void rp_keep_end(struct rp_markup *doc, size_t width);

/* Escaped text, a frame with its place, and a path's last frames. Long ones are cut. */
void rp_label_name(struct rp_markup *doc, struct rp_str escaped);
void rp_label_frame(struct rp_markup *doc, struct rp_frame frame);
void rp_label_path(struct rp_markup *doc, const struct rp_tree *tree, uint32_t node);

/* Adds BEFORE and the frame with its namespaces and offset, if rp_label_frame leaves any out. */
void rp_label_full_frame(struct rp_markup *doc, const char *before, struct rp_frame frame);

/* What a timeline calls the time that no record covers. */
const char *rp_gap_name(const struct rp_plot_data *data);

/* "12,288"; "3 ranks"; "1.25 ms"; and an amount in the metric of FLAME. */
void rp_label_count(struct rp_markup *doc, rp_sum count);
void rp_label_counted(struct rp_markup *doc, rp_sum count, const char *noun);
void rp_label_seconds(struct rp_markup *doc, double seconds);
void rp_label_amount(struct rp_markup *doc, const struct rp_flame *flame, double amount);
void rp_label_unit(struct rp_markup *doc, const struct rp_flame *flame);

/* "+25%", "same", "new" or "gone". */
void rp_label_change(struct rp_markup *doc, double was, double now);

/* The title that was given, or the program's name, or else FALLBACK. */
void rp_label_title(struct rp_markup *doc, const char *fallback);

/* What is missing from the picture, or makes it uncertain: a line each. */
void rp_label_gaps(struct rp_markup *doc);

#endif
