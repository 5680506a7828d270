#include <stdint.h>
#include <stdio.h>

#include <rankpipe/buf.h>

#include "base/alloc.h"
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
	char digits[48], *end = digits + sizeof(digits), *p = end;
	__uint128_t wide = number < 0 ? -(__uint128_t)number : (__uint128_t)number;
	uint64_t narrow;

	for (; wide > UINT64_MAX; wide /= 10)
		*--p = (char)('0' + (int)(wide % 10));
	/* Four digits a step, since each division has to wait for the one before. */
	for (narrow = (uint64_t)wide; narrow >= 10000; narrow /= 10000) {
		unsigned four = (unsigned)(narrow % 10000);

		p -= 4;
		p[0] = (char)('0' + four / 1000);
		p[1] = (char)('0' + four / 100 % 10);
		p[2] = (char)('0' + four / 10 % 10);
		p[3] = (char)('0' + four % 10);
	}
	do
		*--p = (char)('0' + narrow % 10);
	while (narrow /= 10);
	if (number < 0)
		*--p = '-';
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
