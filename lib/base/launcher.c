#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/launcher.h"
#include "base/number.h"
#include "base/procfs.h"

/* Slurm's come last: under it, mpirun's ranks inherit those of their daemon. */
static const char *const rank_names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",     "PMIX_RANK",
                                         "MV2_COMM_WORLD_RANK",  "PALS_RANKID",  "FLUX_TASK_RANK",
                                         "ALPS_APP_PE",          "SLURM_PROCID", NULL};

static const char *const size_names[] = {"OMPI_COMM_WORLD_SIZE",
                                         "PMI_SIZE",
                                         "MV2_COMM_WORLD_SIZE",
                                         "FLUX_JOB_SIZE",
                                         "SLURM_STEP_NUM_TASKS",
                                         "SLURM_NTASKS",
                                         NULL};

static const char *const job_names[] = {"PMIX_NAMESPACE",
                                        "OMPI_MCA_ess_base_jobid",
                                        "PALS_APID",
                                        "FLUX_JOB_ID",
                                        "ALPS_APP_ID",
                                        "PMI_JOBID",
                                        NULL};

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

/* The first of NAMES that is set, or NULL. */
static const char *
first_set(struct rp_str environment, const char *const *names, struct rp_str *value)
{
	while (*names && !(*value = rp_environment_get(environment, *names)).n)
		names++;
	return *names;
}

struct rp_launch
rp_launch_parse(struct rp_str environment)
{
	struct rp_launch launch = {.slurm_job = rp_environment_get(environment, "SLURM_JOB_ID"),
	                           .slurm_step = rp_environment_get(environment, "SLURM_STEP_ID")};
	struct rp_str value;
	const char *name = first_set(environment, rank_names, &value);

	if (!name || !rp_parse_index(value, &launch.rank))
		launch.rank = -1;
	launch.by_slurm = name && strcmp(name, "SLURM_PROCID") == 0;
	if (!first_set(environment, size_names, &value) || !rp_parse_index(value, &launch.size) ||
	    launch.size <= launch.rank)
		launch.size = 0;
	first_set(environment, job_names, &launch.job);
	return launch;
}

/* The process by which MPICH's mpirun has started us, or 0. */
static pid_t
hydra_proxy(void)
{
	struct rp_proc_status status;

	for (pid_t pid = getppid(); pid > 0 && rp_proc_status(&status, pid); pid = status.parent)
		if (strcmp(status.name, "hydra_pmi_proxy") == 0)
			return pid;
	return 0;
}

/* That mpirun names no job, but each host's proxy is told the one port to report to. */
static void
add_hydra_job(struct rp_buf *environment)
{
	struct rp_buf words = {0};

	rp_proc_read(&words, hydra_proxy(), "cmdline");
	for (struct rp_str rest = rp_buf_str(&words); rest.n;)
		if (rp_str_is(rp_str_cut(&rest, '\0'), "--control-port")) {
			struct rp_str port = rp_str_cut(&rest, '\0');

			rp_buf_printf(environment, "PMI_JOBID=%.*s%c", RP_FMT(port), '\0');
		}
	rp_buf_free(&words);
}

struct rp_launch
rp_launch_own(struct rp_buf *space)
{
	for (char **entry = environ; *entry; entry++)
		rp_buf_add(space, (struct rp_str){*entry, strlen(*entry) + 1});
	if (getenv("PMI_RANK") && !getenv("PMI_JOBID"))
		add_hydra_job(space);
	return rp_launch_parse(rp_buf_str(space));
}

void
rp_launcher_fail(int status)
{
	const char *text = getenv("PMI_FD");
	char *request = rp_format("cmd=abort exitcode=%d\n", status);
	int32_t fd;

	if (text && rp_parse_index(rp_str(text), &fd) && hydra_proxy())
		send(fd, request, strlen(request), MSG_NOSIGNAL);
	free(request);
}

bool
rp_is_launcher_variable(const char *entry)
{
	return rp_str_among(rp_str(entry), "OMPI_* PMIX_* PMI_* ORTE_* PRTE_* HYDRA_*") &&
	       !rp_str_starts(rp_str(entry), "OMPI_ALLOW_RUN_AS_ROOT");
}
