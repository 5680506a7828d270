/* Kinds, attrs, and writing a record as a line. */
#include <rankpipe/record.h>

#include "base/number.h"

#define KIND_NAME(kind, name, traits) name,

const char *const rp_kind_names[RP_KINDS] = {RP_KIND_TABLE(KIND_NAME)};

enum rp_kind
rp_kind_of(struct rp_str name)
{
	enum rp_kind kind = RP_SPAN;

	while (kind < RP_UNKNOWN && !rp_str_is(name, rp_kind_names[kind]))
		kind++;
	return kind;
}

rp_sum
rp_record_sum(const struct rp_record *rec)
{
	rp_sum sum = 0;

	rp_parse_sum(rec->column[RP_COLUMN_VALUE], &sum);
	return sum;
}

bool
rp_attr_next(struct rp_str *attrs, struct rp_str *key, struct rp_str *value)
{
	while (rp_str_skip(attrs, " "))
		continue;
	if (!attrs->n)
		return false;
	*value = rp_str_cut(attrs, ' ');
	*key = rp_str_cut(value, '=');
	return true;
}

/* Looks only where the key's first letter stands, which is much quicker than splitting all attrs.
 */
struct rp_str
rp_attr(struct rp_str attrs, const char *key)
{
	for (struct rp_str rest = attrs; rest.n; rest = rp_str_from(rest, 1)) {
		const char *at = memchr(rest.p, key[0], rest.n);
		size_t n = 1;

		if (!at)
			break;
		rest = rp_str_from(rest, (size_t)(at - rest.p));
		if (at > attrs.p && at[-1] != ' ')
			continue;
		while (n < rest.n && key[n] && at[n] == key[n])
			n++;
		if (!key[n] && (n == rest.n || at[n] == '=' || at[n] == ' ')) {
			rest = rp_str_from(rest, n);
			rp_str_skip(&rest, "=");
			return rp_str_cut(&rest, ' ');
		}
	}
	return (struct rp_str){0};
}

bool
rp_attrs_mean_time(struct rp_str attrs)
{
	struct rp_str metric;

	if (attrs.n <= strlen("metric=") || !rp_str_find(attrs, "metric="))
		return true;
	metric = rp_attr(attrs, "metric");
	return !metric.p || rp_str_is(metric, "time");
}

static void
add_key(struct rp_buf *out, const char *key)
{
	if (out->n)
		rp_buf_addc(out, ' ');
	rp_buf_adds(out, key);
	rp_buf_addc(out, '=');
}

void
rp_attr_add(struct rp_buf *out, const char *key, struct rp_str raw)
{
	add_key(out, key);
	rp_escape(out, raw, RP_IN_ATTR);
}

void
rp_attr_add_escaped(struct rp_buf *out, const char *key, struct rp_str escaped)
{
	add_key(out, key);
	rp_buf_add(out, escaped);
}

void
rp_attr_add_number(struct rp_buf *out, const char *key, rp_sum number)
{
	add_key(out, key);
	rp_buf_add_number(out, number);
}

static void
add_text(struct rp_buf *out, struct rp_str text, char separator)
{
	rp_buf_add(out, text.n ? text : RP_STR("-"));
	rp_buf_addc(out, separator);
}

static void
add_number(struct rp_buf *out, bool present, rp_sum number)
{
	if (present)
		rp_buf_add_number(out, number);
	rp_buf_adds(out, present ? "\t" : "-\t");
}

void
rp_fields_format(struct rp_buf *out, const struct rp_fields *fields)
{
	add_text(out, rp_str(rp_kind_names[fields->kind]), '\t');
	add_text(out, fields->id, '\t');
	add_number(out, fields->timed, fields->time);
	add_number(out, fields->valued, fields->value);
	add_text(out, fields->path, '\t');
	add_text(out, fields->attrs, '\n');
}

void
rp_record_format_retimed(struct rp_buf *out, const struct rp_record *rec, int64_t time,
                         int64_t value)
{
	add_text(out, rec->column[RP_COLUMN_KIND], '\t');
	add_text(out, rec->column[RP_COLUMN_ID], '\t');
	add_number(out, rec->timed, time);
	if (value == rec->value && rec->kind != RP_SAMPLE) /* It may be wider than 64 bits. */
		add_text(out, rec->column[RP_COLUMN_VALUE], '\t');
	else
		add_number(out, rec->valued, value);
	add_text(out, rec->path, '\t');
	add_text(out, rec->attrs, '\n');
}

void
rp_record_format_as(struct rp_buf *out, const struct rp_record *rec, struct rp_str id)
{
	struct rp_str old = rec->column[RP_COLUMN_ID];

	rp_buf_add(out, rp_str_between(rec->line.p, old.p));
	rp_buf_add(out, id);
	rp_buf_add(out, rp_str_between(old.p + old.n, rec->line.p + rec->line.n));
}

void
rp_record_format_ranked(struct rp_buf *out, const struct rp_record *rec, int32_t rank)
{
	struct rp_str old = rec->column[RP_COLUMN_ID];
	struct rp_id id;

	if (rank < 0 || rp_id_has_rank(rec->id)) {
		rp_buf_add(out, rec->line);
		return;
	}
	id = *rec->id;
	id.part[RP_RANK].present = true;
	id.part[RP_RANK].logical = rank;
	rp_buf_add(out, rp_str_between(rec->line.p, old.p));
	rp_id_format(out, &id);
	rp_buf_add(out, rp_str_between(old.p + old.n, rec->line.p + rec->line.n));
}
