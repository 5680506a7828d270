/* This host's name and id. Each is read only once. Thread-safe. */
#ifndef BASE_HOST_H
#define BASE_HOST_H

#include <stdint.h>

uint32_t rp_host_id(void);
const char *rp_host_name(void);

#endif
