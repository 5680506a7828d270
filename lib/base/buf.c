/* Growing text buffers, and making text safe to show. */
#include <stdint.h>
#include <stdio.h>

#include <rankpipe/buf.h>

#include "base/alloc.h"
#include "base/itoa.h"
#include "base/utf8.h"

void
rp_buf_free(struct rp_buf *buf)
{
	free(buf->p);
	*buf = (struct rp_buf){0};
}

void
rp_buf_grow(struct rp_buf *buf, size_t more)
{
	buf->capacity = RP_MAX(2 * buf->capacity, buf->n + more + 64);
	buf->p = rp_resize(buf->p, buf->capacity, 1);
}

const char *
rp_buf_cstr(struct rp_buf *buf)
{
	*rp_buf_room(buf, 0) = '\0';
	return buf->p;
}

void
rp_buf_add_number(struct rp_buf *buf, rp_sum number)
{
	char tail[RP_DIGITS_ROOM], *end = tail + sizeof(tail), *p = end, *to;
	__uint128_t wide = number < 0 ? -(__uint128_t)number : (__uint128_t)number;

	for (; wide > UINT64_MAX; wide /= 10)
		*--p = (char)('0' + (int)(wide % 10));
	if (number < 0)
		rp_buf_addc(buf, '-');
	to = rp_buf_room(buf, RP_DIGITS_ROOM);
	buf->n += (size_t)(rp_put_digits(to, (uint64_t)wide) - to);
	rp_buf_add(buf, rp_str_between(p, end));
}

void
rp_buf_vprintf(struct rp_buf *buf, const char *format, va_list args)
{
	char *at = rp_buf_room(buf, 128);
	size_t room = buf->capacity - buf->n;
	va_list again;
	int n;

	va_copy(again, args);
	n = vsnprintf(at, room, format, args);
	if (n >= 0 && (size_t)n >= room)
		n = vsnprintf(rp_buf_room(buf, (size_t)n), (size_t)n + 1, format, again);
	va_end(again);
	if (n > 0)
		buf->n += (size_t)n;
}

void
rp_buf_printf(struct rp_buf *buf, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	rp_buf_vprintf(buf, format, args);
	va_end(args);
}

void
rp_buf_add_visible(struct rp_buf *buf, struct rp_str text)
{
	while (text.n) {
		size_t n = rp_printable_length(text);

		if (n)
			rp_buf_add(buf, rp_str_head(text, n));
		else
			rp_buf_printf(buf, "\\x%02x", (unsigned char)text.p[0]);
		text = rp_str_from(text, n ? n : 1);
	}
}
