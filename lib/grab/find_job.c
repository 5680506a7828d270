/* Groups the processes of this host into jobs, and picks the program of each rank. */
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "base/launcher.h"
#include "base/number.h"
#include "grab/find_job.h"

struct process {
	pid_t pid;
	struct rp_proc_status status;
	struct rp_launch launch;
	struct process *parent;
	struct job *job; /* if it has a rank */
	bool forbidden;
	int score; /* the higher, the likelier it is its rank's program and no wrapper or helper */
};

struct job {
	RP_ARRAY(struct process *) processes;
	const struct process *launcher;
	bool starts_others, is_ours, chosen;
};

struct host {
	struct rp_table *processes, *jobs;
	struct rp_arena arena;
	struct rp_buf text;
};

void
rp_members_add_pid(rp_members *members, pid_t pid)
{
	struct rp_buf environment = {0};
	struct rp_launch launch;

	rp_proc_read(&environment, pid, "environ");
	launch = rp_launch_parse(rp_buf_str(&environment));
	*RP_PUSH(*members) =
	    (struct rp_member){pid, launch.rank, launch.rank < 0 ? 0 : launch.size};
	rp_buf_free(&environment);
}

static void
read_process(struct host *host, pid_t pid)
{
	struct process *process = rp_table_put(host->processes, RP_KEY(pid), NULL);
	struct rp_launch *launch = &process->launch;

	process->pid = pid;
	rp_proc_status(&process->status, pid);
	process->forbidden = !rp_proc_read(&host->text, pid, "environ") && errno == EACCES;
	*launch = rp_launch_parse(rp_buf_str(&host->text));
	launch->job = rp_arena_copy(&host->arena, launch->job);
	launch->slurm_job = rp_arena_copy(&host->arena, launch->slurm_job);
	launch->slurm_step = rp_arena_copy(&host->arena, launch->slurm_step);
}

static bool
is_same_rank(const struct rp_launch *a, const struct rp_launch *b)
{
	return a->rank == b->rank && a->by_slurm == b->by_slurm && rp_str_equal(a->job, b->job) &&
	       rp_str_equal(a->slurm_step, b->slurm_step);
}

/*
 * If the environment does not name the job, it is identified by the process that started its ranks.
 */
static void
join_job(struct host *host, struct process *process)
{
	const struct rp_launch *launch = &process->launch;
	const struct process *launcher = process->parent;

	while (launcher && is_same_rank(&launcher->launch, launch))
		launcher = launcher->parent;
	host->text.n = 0;
	rp_buf_printf(&host->text, "%s %s.%s", launch->job.p, launch->slurm_job.p,
	              launch->by_slurm ? launch->slurm_step.p : "");
	if (!launch->job.n && !(launch->by_slurm && launch->slurm_job.n))
		rp_buf_printf(&host->text, " %d", launcher ? launcher->pid : 0);
	process->job = rp_table_put(host->jobs, rp_buf_str(&host->text), NULL);
	if (!process->job->processes.n)
		process->job->launcher = launcher;
	process->job->is_ours |= strcmp(process->status.name, "trace-gather") == 0;
	*RP_PUSH(process->job->processes) = process;
}

static void
read_host(struct host *host)
{
	rp_pids pids = {0};
	pid_t self = getpid();

	rp_proc_list(&pids, 0);
	for (size_t i = 0; i < pids.n; i++)
		read_process(host, pids.v[i]);
	for (size_t i = 0; i < pids.n; i++) {
		struct process *process = rp_table_at(host->processes, i);

		process->parent = rp_table_get(host->processes, RP_KEY(process->status.parent));
	}
	for (size_t i = 0; i < pids.n; i++) {
		struct process *process = rp_table_at(host->processes, i);

		if (process->launch.rank >= 0)
			join_job(host, process);
	}
	for (const struct process *up = rp_table_get(host->processes, RP_KEY(self)); up;
	     up = up->parent)
		if (up->job)
			up->job->is_ours = true;
	/* Under Slurm, mpirun's daemons are the ranks of a step. torchrun may be any launcher's. */
	for (size_t i = 0; i < rp_table_count(host->jobs); i++) {
		const struct job *job = rp_table_at(host->jobs, i);

		if (job->launcher && job->launcher->job && job->launcher->job != job &&
		    (job->launcher->launch.by_slurm || job->processes.v[0]->launch.by_pytorch))
			job->launcher->job->starts_others = true;
	}
	free(pids.v);
}

static bool
descends_from(const struct process *process, pid_t ancestor)
{
	while (process && process->pid != ancestor)
		process = process->parent;
	return process != NULL;
}

/* What to look for: a launcher, a Slurm job, or neither. */
struct wanted {
	pid_t launcher;
	struct rp_str slurm_job, slurm_step;
};

static bool
is_wanted(const struct job *job, struct wanted wanted)
{
	const struct process *first = job->processes.v[0];

	if (job->starts_others)
		return false;
	for (size_t i = 0; wanted.launcher && i < job->processes.n; i++)
		if (descends_from(job->processes.v[i], wanted.launcher))
			return true;
	if (wanted.launcher || job->is_ours)
		return false;
	if (!wanted.slurm_job.n)
		return first->status.user == getuid();
	return rp_str_equal(first->launch.slurm_job, wanted.slurm_job) &&
	       (!wanted.slurm_step.n || rp_str_equal(first->launch.slurm_step, wanted.slurm_step));
}

static size_t
choose(struct host *host, struct wanted wanted)
{
	size_t count = 0;

	for (size_t i = 0; i < rp_table_count(host->jobs); i++) {
		struct job *job = rp_table_at(host->jobs, i);

		count += job->chosen = is_wanted(job, wanted);
	}
	return count;
}

/*
 * A Slurm job id may also be a pid on some hosts, so try it as a job id first. srun's ranks are not
 * its children, so srun's pid selects the Slurm job that it runs in.
 */
static size_t
choose_named(struct host *host, const char *name)
{
	struct rp_str step = rp_str(name), number = rp_str_cut(&step, '.');
	const char *own_job = getenv("SLURM_JOB_ID");
	const struct process *launcher;
	size_t count = 0;
	pid_t pid = 0;

	if (number.n)
		count = choose(host, (struct wanted){.slurm_job = number, .slurm_step = step});
	if (own_job && rp_str_is(number, own_job))
		return count;
	if (!count && !step.n && rp_parse_index(number, &pid) && pid)
		count = choose(host, (struct wanted){.launcher = pid});
	launcher = rp_table_get(host->processes, RP_KEY(pid));
	if (!count && launcher && launcher->launch.slurm_job.n &&
	    strcmp(launcher->status.name, "srun") == 0)
		count = choose(host, (struct wanted){.slurm_job = launcher->launch.slurm_job});
	return count;
}

/*
 * A rank's program is the topmost process that has loaded MPI; else the topmost with threads, like
 * a PyTorch worker above its data loaders; else the deepest.
 */
static int
score_of(struct host *host, const struct process *process)
{
	enum { ANY_DEPTH = 1 << 16 };
	int depth = 0;

	if (process->pid == getpid() || strcmp(process->status.name, "trace-run") == 0)
		return -1;
	for (const struct process *up = process; up; up = up->parent)
		depth++;
	rp_proc_read(&host->text, process->pid, "maps");
	if (rp_str_find(rp_buf_str(&host->text), "/libmpi"))
		return 3 * ANY_DEPTH - depth;
	return process->status.threads > 1 ? 2 * ANY_DEPTH - depth : depth;
}

static int
compare_candidates(const void *a, const void *b, void *unused)
{
	const struct process *x = *(struct process *const *)a, *y = *(struct process *const *)b;

	(void)unused;
	if (x->launch.rank != y->launch.rank)
		return RP_COMPARE(x->launch.rank, y->launch.rank);
	return x->score != y->score ? RP_COMPARE(y->score, x->score) : RP_COMPARE(x->pid, y->pid);
}

static void
add_members(struct host *host, struct job *job, rp_members *members)
{
	struct process **all = job->processes.v;

	rp_sort(all, job->processes.n, sizeof(struct process *), compare_candidates, NULL);
	for (size_t i = 1; i < job->processes.n; i++)
		for (size_t j = i - 1; j <= i && all[i - 1]->launch.rank == all[i]->launch.rank;
		     j++)
			if (!all[j]->score)
				all[j]->score = score_of(host, all[j]);
	rp_sort(all, job->processes.n, sizeof(struct process *), compare_candidates, NULL);
	for (size_t i = 0; i < job->processes.n; i++)
		if (i == 0 || all[i - 1]->launch.rank != all[i]->launch.rank)
			*RP_PUSH(*members) = (struct rp_member){all[i]->pid, all[i]->launch.rank,
			                                        all[i]->launch.size};
}

static bool
list_jobs(struct host *host, size_t count)
{
	rp_error("there are %zu jobs on this host; choose one:", count);
	for (size_t i = 0; i < rp_table_count(host->jobs); i++) {
		struct job *job = rp_table_at(host->jobs, i);
		const struct rp_launch *launch = &job->processes.v[0]->launch;
		const struct process *program;
		rp_members members = {0};

		if (!job->chosen)
			continue;
		add_members(host, job, &members);
		program = job->processes.v[0];
		if (launch->slurm_job.n && launch->slurm_step.n &&
		    (launch->by_slurm ||
		     (job->launcher && strcmp(job->launcher->status.name, "slurmstepd") == 0)))
			rp_say(RP_QUIET, "  --job %s.%s: %zu ranks of %s", launch->slurm_job.p,
			       launch->slurm_step.p, members.n, program->status.name);
		else
			rp_say(RP_QUIET, "  --job %d: %zu ranks of %s",
			       job->launcher ? job->launcher->pid : program->pid, members.n,
			       program->status.name);
		free(members.v);
	}
	return false;
}

static bool
explain_absence(const struct host *host, const char *name)
{
	pid_t pid = 0;

	if (!name)
		return rp_error("you have no MPI job on this host; give process ids, or --job");
	rp_parse_index(rp_str(name), &pid);
	for (size_t i = 0; i < rp_table_count(host->processes); i++) {
		const struct process *process = rp_table_at(host->processes, i);

		if (process->forbidden && descends_from(process, pid)) {
			char *why = rp_proc_why_forbidden(process->pid);

			rp_error("--job %s: process %d: %s", name, process->pid, why);
			free(why);
			return false;
		}
	}
	if (rp_table_get(host->processes, RP_KEY(pid)))
		return rp_error("--job %s: that process has started no MPI ranks on this host",
		                name);
	return rp_error(
	    "--job %s: there is no such process, and no rank of such a Slurm job on this host",
	    name);
}

bool
rp_members_add_job(rp_members *members, const char *name)
{
	struct host host = {
	    rp_table_create(sizeof(struct process)), rp_table_create(sizeof(struct job)), {0}, {0}};
	size_t count;
	bool ok;

	read_host(&host);
	count = name ? choose_named(&host, name) : choose(&host, (struct wanted){0});
	ok = count == 1 || (count ? list_jobs(&host, count) : explain_absence(&host, name));
	for (size_t i = 0; i < rp_table_count(host.jobs); i++) {
		struct job *job = rp_table_at(host.jobs, i);

		if (ok && job->chosen)
			add_members(&host, job, members);
		free(job->processes.v);
	}
	rp_table_destroy(host.processes);
	rp_table_destroy(host.jobs);
	rp_arena_free(&host.arena);
	rp_buf_free(&host.text);
	return ok;
}
