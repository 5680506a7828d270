/* Keeps each diagnostic line once, and packs the lines for the parent rank. */
#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "gather/merged_diagnostics.h"

/* Commands that print endless different messages must not fill the root's memory. */
enum { MAX_NOTES = 1000 };

static size_t
count(const struct rp_notes *notes)
{
	return notes->table ? rp_table_count(notes->table) : 0;
}

static void
free_note(struct rp_note *note)
{
	rp_buf_free(&note->text);
	rp_rankset_free(&note->inputs);
	rp_rankset_free(&note->alike);
}

void
rp_notes_free(struct rp_notes *notes)
{
	for (size_t i = 0; i < count(notes); i++)
		free_note(rp_table_at(notes->table, i));
	rp_table_destroy(notes->table);
	notes->table = NULL;
}

/* TEXT with a 0 for each number, decimal or after "0x". */
static void
add_shape(struct rp_buf *key, struct rp_str text)
{
	while (text.n) {
		bool is_number = rp_is_digit(*text.p), is_hex = rp_str_skip(&text, "0x");

		rp_buf_addc(key, is_number ? '0' : *text.p);
		if (!is_number)
			text = rp_str_from(text, 1);
		while (is_number && text.n &&
		       (is_hex ? rp_hex_digit(*text.p) >= 0 : rp_is_digit(*text.p)))
			text = rp_str_from(text, 1);
	}
}

static struct rp_note *
note_for(struct rp_notes *notes, struct rp_note *more, bool *fresh)
{
	struct rp_buf key = {0};
	struct rp_note *note;

	if (!notes->table)
		notes->table = rp_table_create(sizeof(struct rp_note));
	if (rp_verbosity >= RP_DETAILED)
		return rp_table_put(notes->table, rp_buf_str(&more->text), fresh);
	add_shape(&key, rp_buf_str(&more->text));
	if (count(notes) >= MAX_NOTES && !rp_table_get(notes->table, rp_buf_str(&key))) {
		key.n = more->text.n = 0;
		more->order = INT64_MAX;
		rp_buf_adds(&more->text, "trace-gather: there are more messages, which -vv shows");
		rp_rankset_take(&more->inputs, &more->alike);
	}
	note = rp_table_put(notes->table, rp_buf_str(&key), fresh);
	rp_buf_free(&key);
	return note;
}

/* Merges MORE into NOTES, and takes ownership of it. */
static void
merge(struct rp_notes *notes, struct rp_note more)
{
	bool fresh;
	struct rp_note *note = note_for(notes, &more, &fresh), later = more;

	if (fresh || more.order < note->order) {
		later = *note;
		*note = more;
	}
	rp_rankset_take(rp_str_equal(rp_buf_str(&note->text), rp_buf_str(&later.text))
	                    ? &note->inputs
	                    : &note->alike,
	                &later.inputs);
	rp_rankset_take(&note->alike, &later.alike);
	free_note(&later);
}

void
rp_notes_add(struct rp_notes *notes, struct rp_str lines, const struct rp_rankset *inputs)
{
	int64_t order = inputs->n ? ((int64_t)inputs->v->first + 1) << 31 : 0;

	while (lines.n) {
		struct rp_str line = rp_str_cut(&lines, '\n');
		struct rp_note note = {.order = order++};

		rp_str_chop(&line, "\r");
		if (!rp_str_trim(line).n ||
		    (rp_verbosity == RP_QUIET && rp_str_find(line, ": warning: ")))
			continue;
		rp_buf_add_visible(&note.text, line);
		rp_rankset_add_set(&note.inputs, inputs);
		merge(notes, note);
	}
}

/* Each note is a line: its order, its two sets and its text, separated by spaces. */
void
rp_notes_pack(const struct rp_notes *notes, struct rp_buf *out)
{
	for (size_t i = 0; i < count(notes); i++) {
		struct rp_note *note = rp_table_at(notes->table, i);

		rp_buf_add_number(out, note->order);
		rp_buf_addc(out, ' ');
		rp_rankset_format(out, rp_rankset_tidy(&note->inputs), 0);
		rp_buf_addc(out, ' ');
		rp_rankset_format(out, rp_rankset_tidy(&note->alike), 0);
		rp_buf_printf(out, " %s\n", rp_buf_cstr(&note->text));
	}
}

void
rp_notes_unpack(struct rp_notes *notes, struct rp_str packed)
{
	while (packed.n) {
		struct rp_str line = rp_str_cut(&packed, '\n');
		struct rp_note note = {0};

		rp_parse_int64(rp_str_cut(&line, ' '), &note.order);
		rp_rankset_add_text(&note.inputs, rp_str_cut(&line, ' '));
		rp_rankset_add_text(&note.alike, rp_str_cut(&line, ' '));
		rp_buf_add(&note.text, line);
		merge(notes, note);
	}
}

static int
compare_notes(const void *a, const void *b, void *unused)
{
	const struct rp_note *x = *(struct rp_note *const *)a, *y = *(struct rp_note *const *)b;

	(void)unused;
	return x->order != y->order ? RP_COMPARE(x->order, y->order)
	                            : rp_str_compare(rp_buf_str(&x->text), rp_buf_str(&y->text));
}

struct rp_note **
rp_notes_in_order(const struct rp_notes *notes)
{
	struct rp_note **sorted = rp_alloc(count(notes) + 1, sizeof(struct rp_note *));

	for (size_t i = 0; i < count(notes); i++) {
		sorted[i] = rp_table_at(notes->table, i);
		rp_rankset_tidy(&sorted[i]->inputs);
		rp_rankset_tidy(&sorted[i]->alike);
	}
	rp_sort(sorted, count(notes), sizeof(struct rp_note *), compare_notes, NULL);
	return sorted;
}
