/* Without trace-run, as a Kokkos tool, the probe writes its own records at the end. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "probe/standalone.h"
#include "shm/decode.h"
#include "shm/rundir.h"
#include "shm/ticks.h"

static struct {
	char *directory;
	int fd;
	size_t written;
} output;

/* Going past the limit on file size would kill the program. */
static void
put(void *unused, struct rp_str lines)
{
	struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

	(void)unused;
	if (output.fd < 0)
		return;
	getrlimit(RLIMIT_FSIZE, &limit);
	errno = EFBIG;
	if ((output.written += lines.n) <= limit.rlim_cur && rp_write_all(output.fd, lines))
		return;
	rp_error("rankpipe cannot write to %s: %s", output.directory, strerror(errno));
	close(output.fd);
	output.fd = -1;
}

void
rp_standalone_begin(const struct rp_mapping *mapping)
{
	const char *directory = getenv("RANKPIPE_OUTPUT");

	output.directory = rp_strdup(rp_str(directory && *directory ? directory : RP_USUAL_RUN));
	output.fd = rp_run_make_directory(output.directory)
	                ? rp_run_create(output.directory, mapping->map->rank, ".rp")
	                : -1;
	if (output.fd < 0)
		rp_error("rankpipe cannot write to %s: %s", output.directory, strerror(errno));
	if (mapping->map->rank == 0 && mapping->map->size > 0)
		rp_run_remove_from(output.directory, mapping->map->size);
	put(NULL, RP_STR(RP_BEGIN_LINE "\n"));
}

/* The decoder ends the process if it runs out of memory, so it starts only if there is plenty. */
static bool
has_memory(const struct rp_mapping *mapping)
{
	enum { TIMES_USED = 8, MORE = 8 << 20 };
	size_t size = (size_t)mapping->map->used * TIMES_USED + MORE;
	void *room = rp_pages_alloc(size);

	if (room)
		rp_pages_free(room, size);
	return room != NULL;
}

void
rp_standalone_end(struct rp_mapping *mapping)
{
	struct rp_shm_decoder *decoder;
	const char *gap;

	if (!has_memory(mapping)) {
		rp_error("rankpipe: there is not enough memory to write the records");
		return;
	}
	decoder = rp_shm_decoder_create(mapping, (struct rp_shm_decoder_setup){.write = put});
	rp_ticks_calibrate(&mapping->map->clock);
	if ((gap = rp_shm_decoder_finish(decoder, mapping->map->ended, "exited", false)))
		rp_error("rankpipe: %s", gap);
	else
		put(NULL, RP_STR(RP_END_LINE "\n"));
	rp_map_warn(mapping->map);
	if (output.fd >= 0)
		close(output.fd);
	rp_shm_decoder_destroy(decoder);
}
