/* Tags a rank's file with its job, and tells this job's files from those of earlier ones. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/launcher.h"
#include "io/source.h"
#include "run/job_tag.h"
#include "shm/rundir.h"

char *
rp_job_tag(void)
{
	struct rp_buf environment = {0};
	struct rp_launch launch = rp_launch_own(&environment);
	struct rp_str salt =
	    rp_environment_get(rp_buf_str(&environment), "OMPI_MCA_orte_precondition_transports");
	uint64_t hash = rp_mix(
	    rp_hash(launch.job) + rp_hash(salt),
	    rp_mix(rp_hash(launch.slurm_job), launch.by_slurm ? rp_hash(launch.slurm_step) : 0));
	char *tag =
	    launch.job.n || launch.slurm_step.n ? rp_format("# job %016" PRIx64 "\n", hash) : NULL;

	rp_buf_free(&environment);
	return tag;
}

enum age { ABSENT, OLD, OURS };

/* A file too short to tell may be one of ours that a network file system shows late. */
static enum age
age_of(const char *directory, int32_t rank, const char *suffix, const char *tag)
{
	enum { HEAD = 60 };
	char *path = rp_run_file(directory, rank, suffix);
	struct rp_source *source = rp_source_open(path);
	struct rp_str head = source ? rp_source_peek(source, HEAD) : RP_STR("");
	enum age age = !source                                                        ? ABSENT
	               : head.n >= HEAD && !rp_str_find(rp_str_head(head, HEAD), tag) ? OLD
	                                                                              : OURS;

	rp_source_close(source);
	free(path);
	return age;
}

char *
rp_file_of_job(const char *directory, int32_t rank, const char *tag)
{
	static const char *const suffixes[] = {".rp", ".rp.gz"};

	for (size_t i = 0; i < RP_COUNT(suffixes); i++)
		if (age_of(directory, rank, suffixes[i], tag) == OURS)
			return rp_run_file(directory, rank, suffixes[i]);
	return NULL;
}

void
rp_remove_stale(const char *directory, int32_t rank, int32_t size, const char *tag)
{
	for (int step = -1; step <= 1; step += 2)
		for (int32_t other = rank + step; other >= 0 && other < size; other += step) {
			enum age age = age_of(directory, other, ".rp", tag);

			if (age == ABSENT)
				age = age_of(directory, other, ".rp.gz", tag);
			if (age == OURS)
				break;
			if (age == OLD)
				rp_run_remove(directory, other);
		}
}
