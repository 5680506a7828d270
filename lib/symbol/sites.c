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

bool
rp_sites_add_frames(struct rp_sites *sites, struct rp_buf *path, struct rp_str module,
                    uint64_t address, bool return_address)
{
#ifdef RP_HAVE_LIBDW
	if (!sites->symbols)
		sites->symbols = rp_symbols_create();
	address =
	    rp_symbols_linked(sites->symbols, (struct rp_module){module, module, module}, address);
	if (address && path->n)
		rp_buf_addc(path, ';');
	if (address)
		rp_buf_add(path, rp_symbols_frames(sites->symbols, address, return_address));
	return address != 0;
#else
	(void)sites, (void)path, (void)module, (void)address, (void)return_address;
	return false;
#endif
}
