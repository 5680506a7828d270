#include <inttypes.h>

#include "base/alloc.h"
#include "symbol/sites.h"
#include "symbol/symbols.h"

struct rp_sites {
	struct rp_symbols *symbols; /* made when first needed */
};

struct rp_sites *
rp_sites_create(void)
{
	return rp_alloc(1, sizeof(struct rp_sites));
}

void
rp_sites_destroy(struct rp_sites *sites)
{
#ifdef RP_HAVE_LIBDW
	if (sites)
		rp_symbols_destroy(sites->symbols);
#endif
	free(sites);
}

void
rp_sites_locate(void *sites, struct rp_buf *out, struct rp_str module, uint64_t offset)
{
#ifdef RP_HAVE_LIBDW
	struct rp_symbols **symbols = &((struct rp_sites *)sites)->symbols;

	if (!*symbols)
		*symbols = rp_symbols_create();
	rp_symbols_add_site(*symbols, out,
	                    rp_symbols_place(*symbols, (struct rp_module){module, module, module}) +
	                        offset);
#else
	(void)sites;
	rp_buf_printf(out, "%.*s+0x%" PRIx64, RP_FMT(rp_str_basename(module)), offset);
#endif
}
