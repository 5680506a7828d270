#include <inttypes.h>

#include "profile/print_profile.h"
#include "text/quote.h"

static void
add_text(struct rp_buf *json, const char *key, struct rp_str escaped)
{
	struct rp_buf raw = {0};

	rp_unescape(&raw, escaped);
	if (key)
		rp_buf_printf(json, "\"%s\" : ", key);
	rp_quote_json(json, rp_buf_str(&raw));
	rp_buf_free(&raw);
}

static void
add_row(struct rp_buf *json, const struct rp_row *row, size_t id)
{
	rp_buf_printf(
	    json,
	    "{\n\"average-time\" : %.6e,\n\"percent\" : %.1f,\n\"percent-kokkos\" : %.1f,\n\"imbalance\" : %.1f,\n",
	    row->average, row->share, row->kokkos, row->imbalance);
	if (rp_row_is_region(row))
		rp_buf_printf(json, "\"remainder\" : %.1f,\n\"kernels-per-second\" : %.2e,\n",
		              row->remainder, row->kernel_rate);
	else
		rp_buf_adds(json, "\"remainder\" : \"N/A\",\n\"kernels-per-second\" : \"N/A\",\n");
	rp_buf_adds(json, "\"number-of-calls\" : ");
	rp_buf_add_number(json, row->calls);
	rp_buf_printf(json, ",\n\"max-time\" : %.6e,\n\"slowest-rank\" : ", row->max);
	if (row->maxrank < 0)
		rp_buf_adds(json, "null");
	else
		rp_buf_add_number(json, row->maxrank);
	rp_buf_printf(json, ",\n\"ranks\" : %" PRId64 ",\n", row->ranks);
	add_text(json, "name", row->frame.name);
	if (row->frame.place.n) {
		rp_buf_adds(json, ",\n");
		add_text(json, "place", row->frame.place);
	}
	rp_buf_printf(json, ",\n\"parent-id\" : \"0x%" PRIx32 "\",\n\"id\" : \"0x%zx\",\n",
	              row->parent, id);
	add_text(json, "kernel-type", rp_type_name(row->frame));
	rp_buf_adds(json, "\n}");
}

static void
add_ranks(struct rp_buf *json, const char *key, const struct rp_rankset *ranks)
{
	rp_buf_printf(json, "\"%s\" : \"", key);
	rp_rankset_format(json, ranks, 0);
	rp_buf_adds(json, "\",\n");
}

static void
add_summary(struct rp_buf *json, const struct rp_breakdown *breakdown)
{
	struct rp_buf path = {0};

	add_text(json, "metric", breakdown->metric);
	rp_buf_printf(json, ",\n\"total-time\" : %.9g,\n\"ranks\" : %" PRId64 ",\n",
	              breakdown->total, breakdown->ranks);
	add_ranks(json, "missing-ranks", &breakdown->missing);
	add_ranks(json, "killed-ranks", &breakdown->census.in_state[RP_KILLED]);
	rp_buf_adds(json, "\"unfinished\" : [");
	for (size_t i = 0; i < breakdown->unfinished.n; i++) {
		rp_buf_adds(json, i ? ", " : "");
		add_text(json, NULL,
		         rp_tree_path(breakdown->paths, breakdown->unfinished.v[i], &path));
	}
	rp_buf_adds(json, "]\n");
	rp_buf_free(&path);
}

void
rp_print_times_json(struct rp_writer *out, const struct rp_breakdown *breakdown, bool flat)
{
	const rp_rows *rows = &breakdown->rows[flat ? RP_UP : RP_DOWN];
	struct rp_buf json = {0};

	rp_buf_adds(&json, "{\n\"space-time-stack-data\" : [\n");
	for (size_t i = 0; i < rows->n; i++) {
		if (flat && rows->v[i].parent)
			continue;
		rp_buf_adds(&json, i ? ",\n" : "");
		add_row(&json, &rows->v[i], i + 1);
		rp_write_buf(out, &json);
	}
	rp_buf_adds(&json, "\n],\n");
	add_summary(&json, breakdown);
	rp_buf_adds(&json, "}\n");
	rp_write_text(out, rp_buf_str(&json));
	rp_buf_free(&json);
}
