# trace-run before every job: default options, launchers, shared directories, programs that it cannot see.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load common
load probe

AUTORUN=$BUILD/lib/librankpipe-autorun.so

ranks_in() {
	(cd "$1" && echo rank-*)
}

# bats test_tags=same-with-any-mpi
@test "each launcher's variables give its rank and size" {
	"$BUILD/test/unit/launcher"
}

# bats test_tags=same-with-any-mpi
@test "default options come from the environment, and the command line wins" {
	export RANKPIPE_RUN_OPTIONS='-z -o "$PWD/all jobs/%j"' SLURM_JOB_ID=42
	trace-run true
	trace-run -o '%J-100%%' true
	SLURM_PROCID=0 SLURM_STEP_ID=3 SLURM_NTASKS=1 trace-run -o %J true
	ls 'all jobs/42/rank-0.rp.gz' 42.*-100%/rank-0.rp.gz 42.3/rank-0.rp.gz
	}

# bats test_tags=same-with-any-mpi
@test "a mistake in the default options gets one warning and stops no job" {
	for wrong in --bogus 'word' '-o "a' '-o $(id)' -o --help --version '-q --trace-ranks 1 --sample=x' '--hang 1s'; do
		RANKPIPE_RUN_OPTIONS=$wrong try -7 "trace-run -- sh -c 'exit 7'"
		says "RANKPIPE_RUN_OPTIONS=$wrong: "
		says_lines 1
	done
	[ ! -e rankpipe-run ]
	export RANKPIPE_RUN_OPTIONS='-z --bogus'
	PMI_RANK=1 PMI_SIZE=2 try 'trace-run -o own true'
	says_nothing
	[ "$(ranks_in own)" = rank-1.rp ]
	try -2 'trace-run --bogus true'
	export RANKPIPE_RUN_OPTIONS=--kill-on-deadlock
	try 'trace-run true'
	says 'needs --hang-timeout; the job will not be ended'
	try 'trace-run --hang-timeout 1m true'
	says_nothing
	try -2 'trace-run --kill-on-hang true'
}

# bats test_tags=same-with-any-mpi
@test "the preloaded library keeps the program's name, and the job's libraries are not trace-run's" {
	mkdir bin lib
	echo 'int puts(const char *), system(const char *);
		int main(int c, char **v) { puts(*v); return system("! printenv RANKPIPE_PROGRAM"); }' | cc -o bin/python-like -x c -
	for name in z dw elf; do echo 'int other;' | cc -shared -o lib/lib$name.so.1 -x c -; done
	try "PMI_RANK=0 LD_LIBRARY_PATH=lib LD_PRELOAD=$AUTORUN PATH=bin:\$PATH python-like"
	[ "$output" = python-like ]
	[ "$(ranks_in rankpipe-run)" = rank-0.rp ]
}

@test "the launcher's signal reaches the program once, also in a process group of its own" {
	start_job 1 trace-run -o run "$APPS/count-signals" : -n 1 trace-run -o run "$APPS/count-signals" leave
	is_ready() { [ "$(grep -c ready job.log)" = 2 ]; }
	eventually is_ready
	launcher=$(descendants "$JOB" | xargs ps -o pid=,comm= -p | awk '$2 == "mpiexec.hydra" { print $1 }')
	kill -USR1 "${launcher:-$JOB}"
	wait "$JOB"
	[ "$(grep ^got job.log | xargs)" = 'got 1 got 1' ] || fail "$(<job.log)"
}

# bats test_tags=same-with-any-mpi
@test "a default directory that cannot be written does not stop the program" {
	RANKPIPE_RUN_OPTIONS='-o /dev/null/run' try 'trace-run echo ran'
	[ "$output" = ran ]
	says 'running echo without measuring it'
}

# It yields to the user's own trace-run.
check_fork_agent() {
	recipe '/opt/rankpipe/bin/trace-run' >agent
	chmod +x agent
	export OMPI_MCA_orte_fork_agent=$PWD/agent PRTE_MCA_odls_base_exec_agent=$PWD/agent SCRATCH=site
	heat=$(app heat)
	try "mpi 1 $heat : -n 1 trace-run -o own $heat : -n 1 sh -c 'trace-run -o own $heat; true'"
	lacks "$stderr" trace-run
	[ "$(ranks_in site/rankpipe/*)" = 'rank-0.rp.gz rank-2.rp.gz' ]
	[ "$(ranks_in own)" = 'rank-1.rp.gz rank-2.rp.gz' ]
}

@test "the preloaded library and Open MPI's fork agent put trace-run before ranks" {
	if has_open_mpi; then (check_fork_agent); fi
	rm -rf own
	export RANKPIPE_RUN_OPTIONS='-o jobs/%J'
	LD_PRELOAD=$AUTORUN mpi 2 sh -c "ls; $(app heat)" >out
	has "$(<out)" heat
	[ "$(ranks_in jobs/*)" = 'rank-0.rp rank-1.rp' ]
	calls jobs/* | grep MPI_Allreduce
	rm -r jobs
	LD_PRELOAD=$AUTORUN "$APPS/steps" 'no launcher'
	export PMI_RANK=0 PMI_SIZE=1
	LD_PRELOAD=$AUTORUN RANKPIPE_AUTORUN=0 "$APPS/steps" 'turned off'
	LD_PRELOAD=$AUTORUN trace-run -o own "$APPS/steps" +once -
	[[ ! -e jobs && $(calls own) = 'once calls=1' ]]
	try "LD_PRELOAD=$AUTORUN PATH=$APPS:\$PATH RANKPIPE_RUN_OPTIONS='-o /dev/null/run' steps '' 'a b'"
	[ "$output" = $'\na b' ]
	says_lines 1
}

@test "MPI's rank and size correct those of the environment" {
	hide='unset OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE; SLURM_NTASKS=1 SLURM_PROCID=0'
	has_open_mpi || hide='MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=1'
	mpi 3 sh -c "$hide exec trace-run -o run $(app heat)"
	[ "$(ranks_in run)" = 'rank-0.rp rank-1.rp rank-2.rp' ]
	[ "$(grep -h ^proc run/* | grep -c 'size=3 ')" = 3 ]
	try "mpi 4 env RANK=0 WORLD_SIZE=1 MASTER_PORT=1 TORCHELASTIC_RUN_ID=x trace-run -o run $(app heat)"
	lacks "$stderr" 'another job'
	[ "$(echo run*/rank-*)" = "$(echo run/rank-{0..3}.rp)" ]
}

# bats test_tags=same-with-any-mpi
@test "a second job in a directory that is in use writes beside it, and says so once" {
	export PMI_SIZE=2
	start env PMI_JOBID=1 PMI_RANK=1 trace-run -o run sh -c "echo ready; until [ -e go ]; do sleep 0.05; done; $APPS/steps +first -"
	eventually grep -q ready job.log
	SLURM_JOB_ID=7 PMI_JOBID=2 PMI_RANK=1 try "trace-run -o run $APPS/steps +second -"
	says_exactly "trace-run: another job is using run, so this one writes to $(echo run.7.*)"
	touch go
	wait "$JOB"
	[ "$(calls -q run) $(calls -q run.7.*)" = 'first calls=1 second calls=1' ]
	[ "$(ls -A run)" = rank-1.rp ]
}

@test "a static program and MPI through dlsym get one warning and a mark, and are not taken for hung" {
	echo 'int usleep(int); int main(void) { return usleep(900000); }' | cc -static -o static -x c -
	try 'trace-run -o run --hang-timeout 200ms --kill-on-hang ./static'
	says 'linked statically'
	says_lines 1
	grep '^proc.*unseen=static' run/rank-0.rp
	cc -w -o hidden -x c - -ldl <<-'EOF'
		#include <dlfcn.h>
		int main(int c, char **v) {
			void *mpi = dlopen(v[1], RTLD_NOW | RTLD_GLOBAL);
			((int (*)(void *, void *))dlsym(mpi, "MPI_Init"))(0, 0);
			usleep(900000);
			return ((int (*)(void))dlsym(mpi, "MPI_Finalize"))();
		}
	EOF
	library=$(ldd "$(app heat)" | awk '$1 ~ /^libmpi(ch|_abi)?\.so/ { print $3; exit }')
	try "mpi 2 trace-run -o run --hang-timeout 200ms --kill-on-hang ./hidden $library"
	[ "$(grep -c 'trace-run: .*bypasses the probe' <<<"$stderr")" = 1 ]
	[ "$(grep -l '^proc.*unseen=bypassed' run/* | wc -l)" = 2 ]
	lacks "$(deadlock-report run 2>&1 || true)" 'Verdict: none'
}

# bats test_tags=same-with-any-mpi
@test "a program built with AddressSanitizer starts" {
	echo 'int puts(const char *); int main(void) { return puts("ran") < 0; }' | cc -fsanitize=address -o asan -x c -
	[ "$(trace-run -o run ./asan)" = ran ]
	[ "$(LD_PRELOAD=$AUTORUN ./asan)" = ran ]
}

# bats test_tags=same-with-any-mpi
@test "--trace-ranks traces those ranks and profiles the rest, with the same totals" {
	mpi 3 trace-run -o run --trace-ranks 0,2 "$(app heat)"
	[ "$(grep -l ^span run/* | xargs)" = 'run/rank-0.rp run/rank-2.rp' ]
	[ "$(grep -l ^prof run/*)" = run/rank-1.rp ]
	[ "$(trace-fold run | grep -c 'MPI_Allreduce|.*calls=200 ')" = 3 ]
	try -2 'trace-run --trace-ranks 3-x true'
	says '--trace-ranks'
}

# bats test_tags=same-with-any-mpi
@test "a compressed trace of a slow program is written in long blocks" {
	# shellcheck disable=SC2046
	trace-run -o run --trace -z "$APPS/steps" $(printf 'repeat=10 sleep=11 %.0s' {1..40})
	[ "$(calls run)" = 'tick calls=400' ]
	[ "$(grep -aoP 'RP\x04\x00' run/rank-0.rp.gz | wc -l)" -lt 20 ]
}
