/* A growing text buffer. A zeroed rp_buf is empty and ready; setting n to 0 empties it again. */
#ifndef RANKPIPE_BUF_H
#define RANKPIPE_BUF_H

#include <stdarg.h>

#include <rankpipe/str.h>

/* Sums of 64-bit values. */
__extension__ typedef __int128 rp_sum;

#define RP_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

struct rp_buf {
	char *p;
	size_t n, capacity;
};

void rp_buf_free(struct rp_buf *buf);
void rp_buf_grow(struct rp_buf *buf, size_t more);

/* Makes room for MORE bytes and a NUL, and returns where they go. */
static inline char *
rp_buf_room(struct rp_buf *buf, size_t more)
{
	if (!buf->p || buf->capacity - buf->n <= more)
		rp_buf_grow(buf, more);
	return buf->p + buf->n;
}

static inline void
rp_buf_add(struct rp_buf *buf, struct rp_str s)
{
	if (s.n)
		memcpy(rp_buf_room(buf, s.n), s.p, s.n);
	buf->n += s.n;
}

static inline void
rp_buf_addc(struct rp_buf *buf, char c)
{
	*rp_buf_room(buf, 1) = c;
	buf->n++;
}

static inline void
rp_buf_adds(struct rp_buf *buf, const char *s)
{
	rp_buf_add(buf, rp_str(s));
}

/* The contents, valid until the buffer changes. */
static inline struct rp_str
rp_buf_str(const struct rp_buf *buf)
{
	return (struct rp_str){buf->p ? buf->p : "", buf->n};
}

/* The same, NUL-terminated. */
const char *rp_buf_cstr(struct rp_buf *buf);

void rp_buf_add_number(struct rp_buf *buf, rp_sum number);
void rp_buf_printf(struct rp_buf *buf, const char *format, ...) RP_PRINTF(2);
void rp_buf_vprintf(struct rp_buf *buf, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* Adds TEXT for a terminal: controls, and bytes that are not UTF-8, become \xhh. */
void rp_buf_add_visible(struct rp_buf *buf, struct rp_str text);

#endif
