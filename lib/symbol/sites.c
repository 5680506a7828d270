/* Symbols by the names of files, for callers that must also build without libdw. */
#include <inttypes.h>
#include <pthread.h>

#include "base/alloc.h"
#include "calltree/profile_path.h"
#include "calltree/system_code.h"
#include "symbol/sites.h"
#include "symbol/symbols.h"

struct rp_sites {
	pthread_mutex_t lock;
	struct rp_symbols *symbols; /* made when first needed */
};

struct rp_sites *
rp_sites_create(void)
{
	struct rp_sites *sites = rp_alloc(1, sizeof(*sites));

	pthread_mutex_init(&sites->lock, NULL);
	return sites;
}

#ifdef RP_HAVE_LIBDW
void
rp_sites_destroy(struct rp_sites *sites)
{
	if (sites)
		rp_symbols_destroy(sites->symbols);
	free(sites);
}

struct rp_symbols *
rp_sites_lock(struct rp_sites *sites)
{
	pthread_mutex_lock(&sites->lock);
	return sites->symbols ? sites->symbols : (sites->symbols = rp_symbols_create());
}

void
rp_sites_unlock(struct rp_sites *sites)
{
	pthread_mutex_unlock(&sites->lock);
}

static struct rp_module
named(struct rp_str path)
{
	return (struct rp_module){.identity = path, .path = path, .access = path};
}

void
rp_sites_locate(void *sites, struct rp_buf *out, struct rp_str module, uint64_t offset)
{
	struct rp_symbols *symbols = rp_sites_lock(sites);

	rp_symbols_add_site(symbols, out, rp_symbols_place(symbols, named(module)) + offset,
	                    module);
	rp_sites_unlock(sites);
}

static void
add_caller(void *sites, struct rp_buf *path, struct rp_str module, uint64_t offset)
{
	struct rp_symbols *symbols = rp_sites_lock(sites);
	uint64_t address = module.n ? rp_symbols_place(symbols, named(module)) + offset : 1;

	rp_path_extend(path, rp_symbols_profile_frames(symbols, address, true));
	rp_sites_unlock(sites);
}

bool
rp_sites_add_frames(struct rp_sites *sites, struct rp_buf *path, struct rp_str module,
                    uint64_t address, bool return_address)
{
	struct rp_symbols *symbols = rp_sites_lock(sites);

	if ((address = rp_symbols_linked(symbols, named(module), address)))
		rp_path_extend(path, rp_symbols_frames(symbols, address, return_address));
	rp_sites_unlock(sites);
	return address != 0;
}
#else
void
rp_sites_destroy(struct rp_sites *sites)
{
	free(sites);
}

void
rp_sites_locate(void *sites, struct rp_buf *out, struct rp_str module, uint64_t offset)
{
	(void)sites;
	rp_buf_printf(out, "%.*s+0x%" PRIx64, RP_FMT(rp_str_basename(module)), offset);
}

static void
add_caller(void *sites, struct rp_buf *path, struct rp_str module, uint64_t offset)
{
	struct rp_buf place = {0};

	rp_sites_locate(sites, &place, module, offset);
	rp_path_add_raw(path, (struct rp_frame){RP_STR(RP_UNNAMED), rp_buf_str(&place), {0}});
	rp_buf_free(&place);
}

bool
rp_sites_add_frames(struct rp_sites *sites, struct rp_buf *path, struct rp_str module,
                    uint64_t address, bool return_address)
{
	(void)sites, (void)path, (void)module, (void)address, (void)return_address;
	return false;
}
#endif

/* The Python interpreter's own functions are left out, as they are in samples. */
static void
name_callers(void *sites, struct rp_buf *out, const struct rp_shm_caller *callers, size_t count,
             bool of_region)
{
	bool is_cut = count && !callers[count - 1].module.n && !callers[count - 1].offset;
	struct rp_buf stack = {0};

	for (size_t i = count - is_cut; i-- > 0;)
		if (!rp_is_python_interpreter(callers[i].module))
			add_caller(sites, &stack, callers[i].module, callers[i].offset);
	rp_profile_path(out, rp_buf_str(&stack),
	                RP_PATH_OF_CALLERS | (is_cut ? RP_PATH_IS_CUT : 0));
	if (of_region)
		rp_path_drop_region_helpers(out);
	rp_buf_free(&stack);
}

struct rp_shm_decoder_setup
rp_sites_decoding(struct rp_sites *sites, void (*write)(void *context, struct rp_str lines),
                  void *context)
{
	return (struct rp_shm_decoder_setup){write, context, rp_sites_locate, sites, name_callers};
}
