/* Finds where a variable is, by running the DWARF expression that describes it. */
#ifndef VARS_LOCATION_H
#define VARS_LOCATION_H

#include "vars/frame_view.h"

enum rp_presence {
	RP_PRESENT,
	RP_OPTIMISED_OUT,
	RP_UNAVAILABLE, /* in a register that was not saved, or described in a way we do not know */
	RP_UNREADABLE_MEMORY,
};

enum { RP_LARGEST_PIECED = 128 };

/* An object in memory, or one that was put together from registers and constants. */
struct rp_object {
	bool in_memory;
	uint64_t address; /* else the offset into the bytes */
	unsigned char bytes[RP_LARGEST_PIECED];
	unsigned char presence[RP_LARGEST_PIECED]; /* enum rp_presence, for each byte */
};

void rp_locate_variable(struct rp_frame_view *frame, Dwarf_Die *variable, struct rp_object *object);

enum rp_presence rp_object_read(const struct rp_thread_view *thread, const struct rp_object *object,
                                void *to, size_t size);

/*
 * An attribute of TYPE that may be a constant, an expression or a variable, as the bounds of an
 * array are. OBJECT is of that type. Without the attribute, *VALUE stays as it is.
 */
enum rp_presence rp_type_property(struct rp_frame_view *frame, Dwarf_Die *type, unsigned name,
                                  const struct rp_object *object, int64_t *value);

#endif
