/* The rank and size that each launcher's variables give, also inside another launcher's task. */
#include "base/launcher.h"
#include "base/alloc.h"
#include "check.h"

#define SLURM_BATCH "SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=2 ENVIRONMENT=BATCH "
#define SLURM_TASK "SLURM_JOB_ID=9 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NTASKS=2 "
#define TORCHRUN "RANK=3 WORLD_SIZE=8 MASTER_ADDR=h MASTER_PORT=29500 TORCHELASTIC_RUN_ID=none"

static const struct {
	const char *launcher, *variables, *expected;
} cases[] = {
    {"none", "HOME=/ RANK=3", "-1 of 0"},
    {"a batch script", SLURM_BATCH, "-1 of 0"},
    {"an interactive step", "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_ID=4294967290", "-1 of 0"},
    {"srun", SLURM_TASK, "1 of 2"},
    {"srun with fewer tasks", SLURM_TASK "SLURM_STEP_NUM_TASKS=3", "1 of 3"},
    {"srun with PMIx",
     SLURM_TASK "SLURM_STEP_NUM_TASKS=2 PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.9.0", "1 of 2"},
    {"Open MPI", SLURM_TASK "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMIX_RANK=5", "5 of 6"},
    {"prterun", SLURM_BATCH "PMIX_RANK=0 PMIX_NAMESPACE=prterun-h-7@1", "0 of 0"},
    {"Hydra", SLURM_TASK "PMI_RANK=3 PMI_SIZE=4 PMI_FD=6", "3 of 4"},
    {"Hydra's port mode", SLURM_TASK "PMI_RANK=1 PMI_SIZE=2 PMI_PORT=h:40001 PMI_ID=3", "3 of 0"},
    {"Intel MPI", "PMI_RANK=2 PMI_SIZE=4 I_MPI_HYDRA_UUID=abc", "2 of 4"},
    {"mpirun_rsh", "MV2_COMM_WORLD_RANK=2 MV2_COMM_WORLD_SIZE=4", "2 of 4"},
    {"PALS", SLURM_BATCH "PALS_RANKID=7 PALS_APID=abc PALS_LOCAL_RANKID=1", "7 of 0"},
    {"Flux", SLURM_TASK "FLUX_TASK_RANK=6 FLUX_JOB_SIZE=8 FLUX_JOB_ID=f2", "6 of 8"},
    {"aprun", "ALPS_APP_PE=4", "4 of 0"},
    {"torchrun", SLURM_TASK TORCHRUN, "3 of 8"},
    {"torchrun under mpirun", "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 " TORCHRUN, "3 of 8"},
    {"a size that is too small", "PMI_RANK=3 PMI_SIZE=2", "3 of 0"},
    {"a rank that is no number", "PMI_RANK=x PMI_SIZE=2", "-1 of 0"},
};

int
main(void)
{
	struct rp_buf environment = {0}, got = {0}, expected = {0};

	for (size_t i = 0; i < RP_COUNT(cases); i++) {
		struct rp_launch launch;

		environment.n = expected.n = 0;
		for (const char *c = cases[i].variables; *c; c++)
			rp_buf_addc(&environment, (char)(*c == ' ' ? '\0' : *c));
		launch = rp_launch_parse(rp_buf_str(&environment));
		rp_buf_printf(&got, "%s: %d of %d", cases[i].launcher, launch.rank, launch.size);
		rp_buf_printf(&expected, "%s: %s", cases[i].launcher, cases[i].expected);
		check_text(&got, rp_buf_cstr(&expected));
	}
	rp_buf_free(&environment);
	rp_buf_free(&got);
	rp_buf_free(&expected);
	return 0;
}
