/* What the printers of trace-diff share: tables in plain text or Markdown, and paths. */
#ifndef DIFF_PRINT_CELLS_H
#define DIFF_PRINT_CELLS_H

#include "diff/runs.h"
#include "text/json.h"

/* Set the first two members, and add cells row by row, the headings first. */
struct rp_cell_table {
	const char *align; /* 'l' or 'r' for each column */
	bool markdown;
	RP_ARRAY(struct rp_buf) cells;
};

/* Returns the next cell, which is valid until the one after it is added. */
struct rp_buf *rp_next_cell(struct rp_cell_table *table);

/* Adds the table and a blank line to OUT, and frees it. */
void rp_print_cell_table(struct rp_buf *out, struct rp_cell_table *table);

/* Adds users' text, which is safe for a terminal, so that it also stays text in Markdown. */
void rp_add_users_text(struct rp_buf *out, struct rp_str text, bool markdown);

/* Adds the path of NODE, and which part of its cost is meant. */
void rp_add_path_cell(struct rp_buf *out, const struct rp_runs *runs, uint32_t node,
                      enum rp_measure part, bool markdown);
void rp_add_rank_cell(struct rp_buf *out, int32_t rank);

/* Says what the probe could not record, for the first few runs that have such gaps. */
void rp_add_gaps_of_runs(struct rp_buf *out, const struct rp_runs *runs, bool markdown);

/* The path of NODE as an array of names. */
void rp_json_path(struct rp_json *json, const char *key, const struct rp_tree *paths,
                  uint32_t node);

#endif
