/* Numbering messages, so that a trace can pair each send with its receive. See rankpipe(5). */
#ifndef PROBE_MESSAGE_NUMBERS_H
#define PROBE_MESSAGE_NUMBERS_H

#include "probe/mpi_abi.h"

/* Counts MESSAGE, which is sent or received as ROLE says. One without a peer gets no number. */
struct rp_map_mark rp_number_message(enum rp_map_role role, const struct rp_map_comm *comm,
                                     struct rp_map_message message);

#endif
