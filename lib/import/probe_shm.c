/*
 * Reads the probe's shared memory, of a live or dead rank, alone or to complete its unfinished
 * file.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/host.h"
#include "base/procfs.h"
#include "import/import.h"
#include "io/reader_private.h"
#include "shm/decode.h"
#include "shm/ticks.h"
#include "symbol/sites.h"

static bool
is_in_snapshot(const struct rp_record *rec, int32_t last)
{
	int32_t snap;

	return rp_parse_index(rp_attr(rec->attrs, "snap"), &snap) && snap <= last;
}

/*
 * The file holds snapshots, samples and each thread's first spans, and the mapping the other spans.
 * Any other records are made again from the mapping. The file is expected to be cut short, so that
 * is not reported.
 */
static bool
copy_file(struct rp_import *import, struct rp_shm_decoder *decoder, int32_t snap)
{
	struct rp_intake intake = {.threads = 1,
	                           .skip_bad = import->intake->skip_bad,
	                           .accept_partial = true,
	                           .incomplete = RP_INPUTS_NAMED};
	struct rp_reader *in = rp_reader_on(&intake, import->source);
	struct rp_record rec;

	import->source = NULL;
	while (rp_read(in, &rec))
		if (rec.kind == RP_SPAN
		        ? rp_shm_decoder_skip_span(decoder, rec.id->part[RP_THREAD].logical)
		        : rec.kind == RP_SAMPLE || is_in_snapshot(&rec, snap))
			rp_write(import->out, &rec);
	rp_reader_close(in);
	return !intake.failed;
}

static bool
is_alive(const struct rp_map *map)
{
	pid_t pid = map->owner ? map->owner : map->child;

	return !map->ended && strncmp(map->host, rp_host_name(), sizeof(map->host)) == 0 &&
	       pid > 0 && rp_process_lives(pid);
}

static bool
read_mapping(struct rp_import *import, const struct rp_mapping *mapping, bool with_file)
{
	const struct rp_map *map = mapping->map;
	struct rp_sites *sites = rp_sites_create();
	struct rp_shm_decoder *decoder =
	    rp_shm_decoder_create(mapping, rp_sites_decoding(sites, rp_writer_sink, import->out));
	bool spans = with_file && map->traces,
	     ok = !with_file || copy_file(import, decoder, map->snap), alive = is_alive(map);
	const char *state = !alive && !map->ended ? "killed"
	                    : map->finalized      ? "finalized"
	                    : alive               ? "running"
	                                          : "exited";
	uint64_t end = alive        ? rp_ticks(map->clock.cycles)
	               : map->ended ? map->ended
	                            : map->last_seen;
	const char *gap = ok ? rp_shm_decoder_finish(decoder, end, state, spans) : NULL;

	if (gap)
		rp_intake_cut_short(import->intake, (struct rp_place){import->path, 0}, gap);
	if (with_file)
		rp_rankset_add(&import->recovered, map->rank & INT32_MAX, map->rank & INT32_MAX);
	rp_shm_decoder_destroy(decoder);
	rp_sites_destroy(sites);
	return ok;
}

static bool
import_from(struct rp_import *import, const char *path, bool with_file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct rp_mapping mapping = {0};
	bool ok = fd >= 0 && rp_mapping_open(&mapping, fd, false);

	rp_expect_lost_pages();
	if (!ok)
		rp_error("%s: %s", path,
		         errno == EINVAL
		             ? "is not a complete shared-memory file of this version of the probe"
		             : strerror(errno));
	if (fd >= 0)
		close(fd);
	ok = ok && read_mapping(import, &mapping, with_file);
	rp_mapping_close(&mapping);
	return ok;
}

bool
rp_import_mapping(struct rp_import *import)
{
	return import_from(import, import->path, false);
}

/* Once a mapping has been removed, another user may make a file of its name. */
static bool
leads_to_mapping(const char *link)
{
	struct stat own, target;

	return lstat(link, &own) == 0 && stat(link, &target) == 0 && own.st_uid == target.st_uid;
}

bool
rp_import_rank_file(struct rp_import *import)
{
	struct rp_str stem = rp_str(import->path);
	char *link = rp_str_chop(&stem, ".rp") || rp_str_chop(&stem, ".rp.gz")
	                 ? rp_format("%.*s.map", RP_FMT(stem))
	                 : NULL;
	bool ok = link && leads_to_mapping(link) ? import_from(import, link, true)
	                                         : rp_import_records(import);

	free(link);
	return ok;
}
