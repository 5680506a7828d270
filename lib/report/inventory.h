/* trace-stat's report. */
#ifndef REPORT_INVENTORY_H
#define REPORT_INVENTORY_H

#include "analysis/inventory.h"

/* With -v, no list is cut short. */
void rp_print_inventory(struct rp_writer *out, const struct rp_inventory *inventory);

#endif
