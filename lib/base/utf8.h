/* Tells printable UTF-8 characters from those that must be escaped. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <rankpipe/str.h>

/*
 * The length of the UTF-8 character that TEXT starts with, or 0 if that is malformed, a change of
 * direction or another control. The C library's mbrlen would depend on the locale.
 */
size_t rp_printable_length(struct rp_str text);

#endif
