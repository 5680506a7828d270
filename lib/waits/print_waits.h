/* The outputs of wait-report(1). */
#ifndef WAITS_PRINT_WAITS_H
#define WAITS_PRINT_WAITS_H

#include "waits/waits.h"

/* How many causes, parts of the critical path and pairs of ranks the screen has. */
enum { RP_USUAL_WAIT_ROWS = 5 };

void rp_print_waits(struct rp_writer *out, const struct rp_waits *waits, size_t rows);
void rp_print_waits_json(struct rp_writer *out, const struct rp_waits *waits);

/* As prof records with the metrics wait, caused and critical. */
void rp_write_waits(struct rp_writer *out, const struct rp_waits *waits);

/* As CSV, with a row for each pair of ranks that has messages. */
void rp_write_traffic_matrix(struct rp_writer *out, const struct rp_traffic *traffic);

#endif
