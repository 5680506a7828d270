/* Reads MPI's state from the probe of a process that runs under trace-run. */
#include <fcntl.h>
#include <unistd.h>

#include "base/launcher.h"
#include "base/procfs.h"
#include "grab/probe_state.h"
#include "shm/decode.h"
#include "shm/ticks.h"
#include "symbol/sites.h"

struct rp_probed {
	struct rp_mapping mapping;
	struct rp_shm_decoder *decoder;
	uint64_t first_progress;
};

static int
open_mapping(pid_t pid)
{
	struct rp_buf environment = {0};
	struct rp_str name;
	char *path;
	int fd;

	rp_proc_read(&environment, pid, "environ");
	name = rp_environment_get(rp_buf_str(&environment), RP_MAP_VARIABLE);
	path = name.n ? rp_format("/proc/%d/root%.*s", pid, RP_FMT(name)) : NULL;
	fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	free(path);
	rp_buf_free(&environment);
	return fd;
}

struct rp_probed *
rp_probed_open(pid_t pid, struct rp_sites *sites, struct rp_writer *out)
{
	struct rp_probed *probed = rp_alloc(1, sizeof(*probed));
	int fd = open_mapping(pid);
	bool ok = fd >= 0 && rp_mapping_open(&probed->mapping, fd, false) &&
	          probed->mapping.map->owner == pid;

	if (fd >= 0)
		close(fd);
	if (!ok) {
		rp_probed_close(probed);
		return NULL;
	}
	probed->decoder =
	    rp_shm_decoder_create(&probed->mapping, rp_sites_decoding(sites, rp_writer_sink, out));
	probed->first_progress = rp_shm_decoder_progress(probed->decoder);
	return probed;
}

void
rp_probed_close(struct rp_probed *probed)
{
	if (!probed)
		return;
	rp_shm_decoder_destroy(probed->decoder);
	rp_mapping_close(&probed->mapping);
	free(probed);
}

bool
rp_probed_is_still(struct rp_probed *probed)
{
	return rp_map_is_still(probed->mapping.map, rp_shm_decoder_progress(probed->decoder));
}

bool
rp_probed_is_finalized(const struct rp_probed *probed)
{
	return probed->mapping.map->finalized;
}

/* Progress is looked at last, so that a rank which moved meanwhile is not judged by a torn state.
 */
void
rp_probed_write(struct rp_probed *probed, int32_t snap, bool dying, struct rp_buf *attrs)
{
	struct rp_snapshot snapshot = {snap, rp_ticks(probed->mapping.map->clock.cycles), false};

	rp_shm_decoder_state(probed->decoder, snapshot);
	snapshot.moving =
	    !rp_probed_is_still(probed) &&
	    (dying || rp_shm_decoder_progress(probed->decoder) != probed->first_progress);
	rp_shm_decoder_add_condition(probed->decoder, attrs, snapshot);
}
