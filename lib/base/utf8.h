/* Tells printable UTF-8 characters from those that must be escaped. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <rankpipe/str.h>

/*
 * The length of the UTF-8 character that TEXT starts with. Returns 0 if it is malformed, is a
 * control character or changes the text's direction. The C library's mbrlen would depend on the
 * locale.
 */
size_t rp_printable_length(struct rp_str text);

#endif
