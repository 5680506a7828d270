/* Chooses the run's directory, and opens and closes the rank's file there. */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "run/job_tag.h"
#include "run/output.h"
#include "run/quick_gzip.h"
#include "run/snapshot.h"
#include "shm/rundir.h"
#include "symbol/sites.h"

#define RANK_IS_FREED_WITHIN (3 * RP_SECOND)

static char *
expand(const char *pattern, const struct rp_launch *launch)
{
	struct rp_buf name = {0};

	for (; *pattern; pattern++)
		if (pattern[0] == '%' && (pattern[1] == 'j' || pattern[1] == 'J'))
			rp_launch_add_job_id(&name, launch, *++pattern == 'J');
		else if (pattern[0] == '%' && pattern[1] == '%')
			rp_buf_addc(&name, *pattern++);
		else
			rp_buf_addc(&name, *pattern);
	rp_buf_cstr(&name);
	return name.p;
}

/* "run.1234.0" for "run", and "./rankpipe-run.1234.0" for a name that cannot be extended. */
static char *
name_beside(const char *wanted, const struct rp_launch *launch)
{
	struct rp_str stem = rp_str(wanted);
	struct rp_buf name = {0};

	while (rp_str_chop(&stem, "/"))
		continue;
	rp_buf_add(&name, stem);
	if (!stem.n || rp_str_among(rp_str_basename(stem), ". .."))
		rp_buf_adds(&name, "/" RP_USUAL_RUN);
	rp_buf_addc(&name, '.');
	rp_launch_add_job_id(&name, launch, true);
	rp_buf_cstr(&name);
	return name.p;
}

static enum rp_job_joined
join(struct rp_recorder *self, const char *directory, int64_t deadline)
{
	enum rp_job_joined joined = RP_JOB_FAILED;

	free(self->output.directory);
	self->output.directory = rp_strdup(rp_str(directory));
	while (rp_run_make_directory(directory) &&
	       (joined = rp_job_join(&self->job, directory, rp_launch_key(&self->launch),
	                             self->map->rank)) == RP_JOB_RANK_TAKEN &&
	       rp_now() < deadline)
		rp_sleep(20 * RP_MILLISECOND);
	self->output.rank_was_taken |= joined == RP_JOB_RANK_TAKEN;
	return joined;
}

/*
 * A rank follows those of its job that went beside, even if the other job has ended since. With a
 * DEADLINE, MPI has corrected its rank, and those beside may only have had a wrong one too.
 */
static bool
join_job(struct rp_recorder *self, int64_t deadline)
{
	char *beside = name_beside(self->output.wanted, &self->launch),
	     *own = rp_format("%s.%d", beside, self->child->trace_run);
	const char *choices[] = {self->output.wanted, beside, own};
	size_t i = !deadline && rp_job_is_in(beside, rp_launch_key(&self->launch));
	int error;

	while (i < RP_COUNT(choices) && join(self, choices[i++], deadline) != RP_JOB_FAILED &&
	       !self->job)
		errno = EBUSY;
	error = errno;
	free(own);
	free(beside);
	errno = error;
	return self->job != NULL;
}

bool
rp_output_open(struct rp_recorder *self, bool rank_may_be_taken)
{
	struct rp_run_output *output = &self->output;
	const char *suffix = self->options->gzip ? ".rp.gz" : ".rp";
	int32_t rank = self->map->rank;

	output->wanted = expand(self->options->directory, &self->launch);
	if (!join_job(self, rank_may_be_taken ? rp_now() + RANK_IS_FREED_WITHIN : 0) ||
	    (output->fd = rp_run_create(output->directory, rank, suffix)) < 0)
		return false;
	output->is_first_rank = rp_job_mark(self->job, RP_MARK_STARTED);
	output->file = rp_run_file(output->directory, rank, suffix);
	output->link = rp_run_file(output->directory, rank, ".map");
	self->out = rp_writer_on(output->fd, output->file, RP_RECORDS);
	rp_use_quick_gzip(self->out);
	if ((output->tag = rp_job_tag()))
		rp_write_text(self->out, rp_str(output->tag));
	rp_writer_flush(self->out);
	if (symlink(self->map_path, output->link) != 0)
		rp_info(RP_VERBOSE, "%s: %s", output->link, strerror(errno));
	rp_job_set_member(self->job, RP_RANKS_UNSAVED, true);
	rp_job_set_member(self->job, RP_RANKS_BUSY,
	                  self->options->kill_on_hang || self->options->kill_on_deadlock);
	self->map->traces =
	    self->options->trace || rp_rankset_has(&self->options->traced_ranks, rank);
	self->decoder = rp_shm_decoder_create(
	    &self->mapping, rp_sites_decoding(self->sites, rp_snapshot_sink, self));
	return true;
}

void
rp_output_warn_if_beside(struct rp_recorder *self)
{
	const struct rp_run_output *output = &self->output;

	if (strcmp(output->wanted, output->directory) != 0 &&
	    rp_job_mark(self->job, RP_MARK_WARNED_BESIDE))
		rp_error("another job is using %s, so this one writes to %s", output->wanted,
		         output->directory);
}

void
rp_output_remove_higher_ranks(struct rp_recorder *self)
{
	if (self->output.is_first_rank && self->map->size > self->map->rank)
		rp_run_remove_from(self->output.directory, self->map->size);
	self->output.is_first_rank = false;
}

void
rp_output_close(struct rp_recorder *self, enum rp_outcome outcome)
{
	struct rp_run_output *output = &self->output;

	rp_writer_close(self->out, outcome);
	self->out = NULL;
	if (close(output->fd) != 0)
		rp_error("%s: %s", output->file, strerror(errno));
	unlink(output->link);
}

void
rp_output_discard(struct rp_recorder *self)
{
	if (self->out) {
		rp_output_close(self, RP_FAILED);
		unlink(self->output.file);
	}
	rp_job_leave(self->job, 0);
	if (self->job && strcmp(self->output.wanted, self->output.directory) != 0)
		rmdir(self->output.directory);
	self->job = NULL;
	rp_shm_decoder_destroy(self->decoder);
	self->decoder = NULL;
	rp_output_free(&self->output);
}

void
rp_output_free(struct rp_run_output *output)
{
	free(output->wanted);
	free(output->directory);
	free(output->file);
	free(output->link);
	free(output->tag);
	*output = (struct rp_run_output){0};
}
