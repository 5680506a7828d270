/* Reads the attrs that trace-run left in the mapping, which the program may have overwritten. */
#include <rankpipe/record.h>

#include "shm/death.h"

static bool
is_well_formed(struct rp_str attr)
{
	for (size_t i = 0; i < attr.n; i++)
		if ((unsigned char)attr.p[i] <= ' ' || attr.p[i] == '\177')
			return false;
	return true;
}

void
rp_map_add_proc_attrs(const struct rp_map *map, struct rp_buf *attrs)
{
	const struct rp_map_death *death = rp_map_death(map);
	struct rp_str rest = {death->proc_attrs,
	                      strnlen(death->proc_attrs, sizeof(death->proc_attrs))};

	while (rest.n) {
		struct rp_str value = rp_str_cut(&rest, ' '), key = rp_str_cut(&value, '=');
		char name[16] = {0};

		if (!key.n || key.n >= sizeof(name) || !is_well_formed(key) ||
		    !is_well_formed(value))
			continue;
		memcpy(name, key.p, key.n);
		if (value.n && !rp_attr(rp_buf_str(attrs), name).n)
			rp_attr_add_escaped(attrs, name, value);
	}
}
