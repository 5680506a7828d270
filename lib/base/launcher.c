/* The variables that each launcher and scheduler sets. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/launcher.h"
#include "base/number.h"
#include "base/procfs.h"

/* Hydra names no job in the environment, so rp_launch_own adds this variable. */
#define HYDRA_JOB "RANKPIPE_HYDRA_JOB"

/* How long Hydra may take to end the job that it was asked to end. */
#define KILLED_WITHIN (2 * RP_SECOND)

/* Where a field has several variables, separated by spaces, the first that is set counts. */
struct launcher {
	const char *rank, *size, *job;
	const char *also; /* must be set as well */
	enum { MPI, SLURM, PYTORCH } kind;
};

/*
 * A launcher that runs under another one inherits its variables. So launchers that usually run
 * inside others come first, and the size always comes from the same row as the rank. prterun, PALS
 * and Hydra's port mode give no size.
 */
static const struct launcher launchers[] = {
    {"RANK", "WORLD_SIZE", "MASTER_PORT", "TORCHELASTIC_RUN_ID", PYTORCH},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE OMPI_MCA_ess_base_jobid", "",
     MPI},
    {"PMI_ID", "", HYDRA_JOB " I_MPI_HYDRA_UUID", "PMI_PORT", MPI},
    {"PMI_RANK", "PMI_SIZE",
     HYDRA_JOB " I_MPI_HYDRA_UUID PMIX_NAMESPACE PALS_APID FLUX_JOB_ID PMI_JOBID", "", MPI},
    {"PMIX_RANK", "", "PMIX_NAMESPACE PALS_APID", "", MPI},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID", "", MPI},
    {"PALS_RANKID", "", "PALS_APID", "", MPI},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", "", MPI},
    {"ALPS_APP_PE", "", "ALPS_APP_ID", "", MPI},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS SLURM_NTASKS", "", "", SLURM},
    {"RANK", "WORLD_SIZE", "MASTER_PORT", "MASTER_ADDR", PYTORCH},
};

struct rp_str
rp_environment_get(struct rp_str environment, const char *name)
{
	while (environment.n) {
		struct rp_str entry = rp_str_cut(&environment, '\0');

		if (rp_str_skip(&entry, name) && rp_str_skip(&entry, "="))
			return entry;
	}
	return (struct rp_str){0};
}

/* The value of the first of NAMES that is set and not empty. */
static struct rp_str
first_set(struct rp_str environment, const char *names)
{
	struct rp_str value = {0};
	char name[64];

	for (struct rp_str rest = rp_str(names); rest.n && !value.n;) {
		struct rp_str word = rp_str_cut(&rest, ' ');

		snprintf(name, sizeof(name), "%.*s", RP_FMT(word));
		value = rp_environment_get(environment, name);
	}
	return value;
}

/* Slurm also gives rank 0 to batch scripts and interactive shells. These have no step number. */
static bool
is_slurm_shell(struct rp_str environment, struct rp_str step)
{
	int32_t number;

	return step.n ? !rp_parse_index(step, &number)
	              : rp_environment_get(environment, "ENVIRONMENT").n > 0;
}

struct rp_launch
rp_launch_parse(struct rp_str environment)
{
	struct rp_launch launch = {.rank = -1,
	                           .slurm_job = rp_environment_get(environment, "SLURM_JOB_ID"),
	                           .slurm_step = rp_environment_get(environment, "SLURM_STEP_ID")};

	for (const struct launcher *row = launchers; row < launchers + RP_COUNT(launchers); row++) {
		struct rp_str size;
		int32_t rank;

		if (!rp_parse_index(first_set(environment, row->rank), &rank) ||
		    (*row->also && !first_set(environment, row->also).n) ||
		    (row->kind == SLURM && is_slurm_shell(environment, launch.slurm_step)))
			continue;
		launch.rank = rank;
		launch.job = first_set(environment, row->job);
		launch.by_slurm = row->kind == SLURM;
		launch.by_pytorch = row->kind == PYTORCH;
		size =
		    first_set(environment, rp_str_starts(launch.job, "slurm.pmix.") && !*row->size
		                               ? "SLURM_STEP_NUM_TASKS"
		                               : row->size);
		if (!rp_parse_index(size, &launch.size) || launch.size <= rank)
			launch.size = 0;
		break;
	}
	return launch;
}

/* The ancestor of this process that is the proxy of Hydra, MPICH's mpirun; or 0. */
static pid_t
hydra_proxy(void)
{
	struct rp_proc_status status;

	for (pid_t pid = getppid(); pid > 0 && rp_proc_status(&status, pid); pid = status.parent)
		if (strcmp(status.name, "hydra_pmi_proxy") == 0)
			return pid;
	return 0;
}

/* The proxies on all hosts report to the same port, so that identifies the job. */
static void
add_hydra_job(struct rp_buf *environment)
{
	struct rp_buf words = {0};

	rp_proc_read(&words, hydra_proxy(), "cmdline");
	for (struct rp_str rest = rp_buf_str(&words); rest.n;)
		if (rp_str_is(rp_str_cut(&rest, '\0'), "--control-port")) {
			struct rp_str port = rp_str_cut(&rest, '\0');

			rp_buf_printf(environment, HYDRA_JOB "=%.*s%c", RP_FMT(port), '\0');
		}
	rp_buf_free(&words);
}

struct rp_launch
rp_launch_own(struct rp_buf *space)
{
	for (char **entry = environ; *entry; entry++)
		rp_buf_add(space, (struct rp_str){*entry, strlen(*entry) + 1});
	if (getenv("PMI_RANK") || getenv("PMI_ID"))
		add_hydra_job(space);
	return rp_launch_parse(rp_buf_str(space));
}

static uint64_t
mix_variable(uint64_t hash, const char *name)
{
	const char *value = getenv(name);

	return rp_mix(hash + 1, rp_hash(rp_str(value ? value : "")));
}

uint64_t
rp_launch_key(const struct rp_launch *launch)
{
	uint64_t key = rp_hash(launch->job);

	/* Open MPI 4's job id has only 16 bits that vary. */
	key = mix_variable(key, "OMPI_MCA_orte_precondition_transports");
	if (launch->by_pytorch)
		key = mix_variable(mix_variable(key, "MASTER_ADDR"), "TORCHELASTIC_RUN_ID");
	if (!launch->job.n)
		key = mix_variable(key, "SLURM_JOB_ID");
	if (launch->by_slurm)
		key = mix_variable(key, "SLURM_STEP_ID");
	return key;
}

void
rp_launch_add_job_id(struct rp_buf *out, const struct rp_launch *launch, bool with_step)
{
	static const char *const schedulers[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
	                                         "FLUX_JOB_ID"};
	const char *id = NULL;

	for (size_t i = 0; i < RP_COUNT(schedulers) && (!id || !*id); i++)
		id = getenv(schedulers[i]);
	if (id && *id) {
		for (; *id; id++)
			rp_buf_addc(out, *id == '/' ? '_' : *id);
		if (!with_step)
			return;
		rp_buf_addc(out, '.');
	}
	if (launch->slurm_step.n && (launch->by_slurm || rp_str_starts(launch->job, "slurm.pmix.")))
		rp_buf_add(out, launch->slurm_step);
	else if (launch->rank >= 0)
		rp_buf_printf(out, "%08" PRIx32, (uint32_t)rp_launch_key(launch));
	else
		rp_buf_printf(out, "%d", getpid());
}

/*
 * Intel's mpiexec answers each request by telling its proxies to kill the ranks, and dies of
 * SIGPIPE if a proxy has left by then. So one rank asks first, and all wait to be killed.
 */
void
rp_launcher_fail(int status)
{
	const char *text = getenv("PMI_FD"), *rank = getenv("PMI_RANK");
	char *request;
	int32_t fd;

	if (!text || !rp_parse_index(rp_str(text), &fd) || !hydra_proxy())
		return;
	if (rank && strcmp(rank, "0") != 0)
		rp_sleep(KILLED_WITHIN);
	request = rp_format("cmd=abort exitcode=%d\n", status);
	send(fd, request, strlen(request), MSG_NOSIGNAL);
	free(request);
	rp_sleep(2 * KILLED_WITHIN);
}

bool
rp_is_launcher_variable(const char *entry)
{
	return rp_str_among(rp_str(entry), "OMPI_* PMIX_* PMI_* ORTE_* PRTE_* HYDRA_*") &&
	       !rp_str_starts(rp_str(entry), "OMPI_ALLOW_RUN_AS_ROOT");
}
