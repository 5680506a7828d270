/* Writes CSV (RFC 4180) with a row for each record. */
#include <ctype.h>
#include <stdatomic.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/utf8.h"
#include "export/export.h"

#define FIXED_COLUMNS                                                                              \
	"kind node rank core thread gpudevice gpucontext gpustream time value metric name path attrs id"

/* An attr that --columns asked for. */
struct column {
	char *key;
	atomic_bool is_used;
};

typedef RP_ARRAY(struct column) columns;

/*
 * Adds a cell of escaped text, with more escapes: for bytes that are not UTF-8, and for what would
 * start a formula. Some spreadsheets split cells at semicolons, so a formula could also start
 * there. The space between two attrs must stay as it is, so a semicolon before it is escaped
 * instead.
 */
static void
add_text(struct rp_buf *row, struct rp_str text, enum rp_escape where)
{
	bool starts_cell = true;

	rp_buf_adds(row, text.n ? ",\"" : ",");
	for (struct rp_str rest = text; rest.n;) {
		unsigned char c = (unsigned char)rest.p[0];
		size_t n = c >= ' ' && c < 0x7f ? 1 : rp_printable_length(rest);

		bool ends_attr = where == RP_IN_ATTR && rp_str_starts(rest, "; ");

		if (!n || ends_attr || (starts_cell && strchr("=+-@\" ", c)))
			rp_buf_printf(row, "\\x%02x", c);
		else if (c == '"')
			rp_buf_adds(row, "\"\"");
		else if (n == 1)
			rp_buf_addc(row, (char)c);
		else
			rp_buf_add(row, rp_str_head(rest, n));
		starts_cell = c == ';' && !ends_attr;
		rest = rp_str_from(rest, n ? n : 1);
	}
	if (text.n)
		rp_buf_addc(row, '"');
}

static void
add_id(struct rp_buf *row, const struct rp_id *id)
{
	for (enum rp_part part = RP_NODE; part < RP_PARTS; part++) {
		rp_buf_addc(row, ',');
		if (id->part[part].present && id->part[part].logical != RP_UNNUMBERED &&
		    (part != RP_RANK || !id->ranks.n))
			rp_buf_add_number(row, id->part[part].logical);
	}
}

static void
add_number(struct rp_buf *row, bool present, struct rp_str digits)
{
	rp_buf_addc(row, ',');
	if (present)
		rp_buf_add(row, digits);
}

static void
add_attr(struct rp_buf *row, struct column *column, struct rp_str attrs)
{
	struct rp_str value = rp_attr(attrs, column->key);

	if (value.p && !column->is_used)
		column->is_used = true;
	if (!value.p || !value.n || rp_is_integer(value))
		add_number(row, value.p, value);
	else
		add_text(row, value, RP_IN_ATTR);
}

static void
add_row(void *context, const struct rp_record *rec, struct rp_buf *row)
{
	const columns *extra = context;
	const char *last = rec->path.n ? memrchr(rec->path.p, ';', rec->path.n) : NULL;
	struct rp_str metric = rp_attr(rec->attrs, "metric"), id = rec->column[RP_COLUMN_ID];
	struct rp_str frame =
	    last ? rp_str_between(last + 1, rec->path.p + rec->path.n) : rec->path;

	if (!rp_record_check(rec))
		return;
	if (!metric.p)
		metric = rp_str(rp_kind_is(rec->kind, RP_KIND_COST) ? "time" : "");
	rp_buf_add(row, rec->column[RP_COLUMN_KIND]);
	add_id(row, rec->id);
	add_number(row, rec->timed, rec->column[RP_COLUMN_TIME]);
	add_number(row, rec->valued, rec->column[RP_COLUMN_VALUE]);
	add_text(row, metric, RP_IN_ATTR);
	add_text(row, rp_frame_split(frame).name, RP_IN_FRAME);
	add_text(row, rec->path, RP_IN_FRAME);
	add_text(row, rec->attrs, RP_IN_ATTR);
	add_text(row, rp_str_is(id, "-") ? RP_STR("") : id, RP_IN_ATTR);
	for (size_t i = 0; i < extra->n; i++)
		add_attr(row, &extra->v[i], rec->attrs);
	rp_buf_addc(row, '\n');
}

bool
rp_csv_columns_are_valid(const char *text)
{
	for (struct rp_str rest = rp_str(text); rest.n;) {
		struct rp_str key = rp_str_cut(&rest, ',');

		for (size_t i = 0; i < key.n; i++)
			if (!isalnum((unsigned char)key.p[i]) && !strchr(i ? "_.-" : "_", key.p[i]))
				return false;
		for (struct rp_str later = rest; later.n;)
			if (rp_str_equal(key, rp_str_cut(&later, ',')))
				return false;
		if (!key.n)
			return false;
	}
	return *text;
}

bool
rp_export_csv(const struct rp_export *export)
{
	const char *wanted = export->options->columns;
	columns extra = {0};
	bool ok;

	for (struct rp_str rest = RP_STR(FIXED_COLUMNS); rest.n;) {
		struct rp_str name = rp_str_cut(&rest, ' ');

		rp_printf(export->out, "%.*s%s", RP_FMT(name), rest.n ? "," : "");
	}
	for (struct rp_str rest = rp_str(wanted ? wanted : ""); rest.n;) {
		struct rp_str key = rp_str_cut(&rest, ',');

		*RP_PUSH(extra) = (struct column){.key = rp_strdup(key)};
		rp_printf(export->out, ",%s%.*s", rp_str_among(key, FIXED_COLUMNS) ? "attr_" : "",
		          RP_FMT(key));
	}
	rp_printf(export->out, "\n");
	ok = rp_filter(export->in, export->out, add_row, &extra);
	for (size_t i = 0; i < extra.n; i++) {
		if (ok && !extra.v[i].is_used)
			rp_warn("no record has the attr %s, so its column is empty",
			        extra.v[i].key);
		free(extra.v[i].key);
	}
	free(extra.v);
	return ok;
}
