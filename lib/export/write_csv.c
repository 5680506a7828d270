/* A row for each record, after RFC 4180. */
#include "base/utf8.h"
#include "export/export.h"

/*
 * Escaped text, with more escapes: for bytes that are not UTF-8, and for what would start a
 * formula. Some spreadsheets part cells at semicolons, so one could also start there.
 */
static void
add_text(struct rp_buf *row, struct rp_str text)
{
	bool starts_cell = true;

	rp_buf_adds(row, text.n ? ",\"" : ",");
	for (struct rp_str rest = text; rest.n;) {
		unsigned char c = (unsigned char)rest.p[0];
		size_t n = c >= ' ' && c < 0x7f ? 1 : rp_printable_length(rest);

		if (!n || (starts_cell && strchr("=+-@\" ", c)))
			rp_buf_printf(row, "\\x%02x", c);
		else if (c == '"')
			rp_buf_adds(row, "\"\"");
		else if (n == 1)
			rp_buf_addc(row, (char)c);
		else
			rp_buf_add(row, rp_str_head(rest, n));
		starts_cell = c == ';';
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
add_row(void *unused, const struct rp_record *rec, struct rp_buf *row)
{
	const char *last = rec->path.n ? memrchr(rec->path.p, ';', rec->path.n) : NULL;
	struct rp_str metric = rp_attr(rec->attrs, "metric"), id = rec->column[RP_COLUMN_ID];

	(void)unused;
	if (!rp_record_check(rec))
		return;
	rp_buf_add(row, rec->column[RP_COLUMN_KIND]);
	add_id(row, rec->id);
	add_number(row, rec->timed, rec->column[RP_COLUMN_TIME]);
	add_number(row, rec->valued, rec->column[RP_COLUMN_VALUE]);
	add_text(row, metric.p ? metric : rp_str(rec->kind <= RP_STAT ? "time" : ""));
	add_text(row, rp_frame_split(last ? rp_str_between(last + 1, rec->path.p + rec->path.n)
	                                  : rec->path)
	                  .name);
	add_text(row, rec->path);
	add_text(row, rec->attrs);
	add_text(row, rp_str_is(id, "-") ? RP_STR("") : id);
	rp_buf_addc(row, '\n');
}

bool
rp_export_csv(const struct rp_export *export)
{
	rp_printf(export->out, "kind");
	for (enum rp_part part = RP_NODE; part < RP_PARTS; part++)
		rp_printf(export->out, ",%s", rp_part_names[part]);
	rp_printf(export->out, ",time,value,metric,name,path,attrs,id\n");
	return rp_filter(export->in, export->out, add_row, NULL);
}
