# What trace-run records and says when a rank dies or a job is ended.
# shellcheck disable=SC2030,SC2031
load common
load probe

# How a rank ended: the attrs of its last proc record that tell of that.
ending() {
	grep ^proc "$1/rank-$2.rp" | tail -n 1 | grep -oE '\b(cause|signal|address|status|argument|oom)=[^ ]*' | xargs
}

# launch NAME RANKS ARGUMENT...: runs trace-run -o NAME in the background, with NAME.err and NAME.status.
launch() {
	mkdir "$1.tmp"
	{
		status=0
		TMPDIR=$PWD/$1.tmp mpi "$2" trace-run -o "$1" "${@:3}" >"$1.out" 2>"$1.err" || status=$?
		echo "$status" >"$1.status"
	} 3>&- &
	LAUNCHED+=($!)
}

# told_once NAME TEXT...: the job's stderr has one verdict with each TEXT, and the command for the rest.
told_once() {
	local text
	[ "$(grep -c '^Verdict: ' "$1.err")" = 1 ] || fail "$(<"$1.err")"
	for text in "${@:2}" "for the full report, run: deadlock-report $1"; do
		has "$(<"$1.err")" "$text"
	done
	lacks "$(<"$1.err")" 'No data from'
}

@test "each way to die is recorded with its line, told once, and blamed on that rank" {
	local table
	table=$(
		cat <<-'EOF'
			segv|*nowhere = 1|cause=signal signal=SIGSEGV address=0x10
			handler|*nowhere = 1|cause=signal signal=SIGSEGV address=0x10
			abort|WORLD, 5)|cause=abort status=5
			bad_rank|NO_SUCH_RANK, 0|cause=error argument=dest=17
			exit|exit(0)|cause=exit status=0
			kill||cause=signal signal=SIGKILL
		EOF
	)
	program=$(app deaths)
	while IFS='|' read -r how _; do launch "$how" 2 "$program" "$how"; done <<<"$table"
	wait "${LAUNCHED[@]}"
	while IFS='|' read -r how line expected; do
		eventually test ! -e "$how/.job"
		[ "$(ending "$how" 1)" = "$expected" ] || fail "$how: $(ending "$how" 1)"
		[ "$how" = exit ] || [ "$(<"$how.status")" != 0 ]
		told_once "$how" 'Verdict: crash' 'Culprits: rank [1]'
		try -1 "deadlock-report $how"
		has "$output" "rank [0]: main at $(line_of deaths.c 'MPI_Allreduce(')"
		[ -z "$line" ] || has "$(grep -F fault=1 "$how/rank-1.rp")" "|$(line_of deaths.c "$line")"
	done <<<"$table"
	has "$(<handler.out)" 'own handler'
}

# bats test_tags=same-with-any-mpi
@test "the program's handlers see and do what they would without trace-run" {
	for how in none again backtrace exit jump once repair term ignore show child; do
		run --separate-stderr "$APPS/handlers" $how
		plain="$status $output"
		run --separate-stderr trace-run -o run "$APPS/handlers" $how
		[ "$status $output" = "$plain" ] || fail "$how: $status $output" "instead of: $plain"
		if [ "$status" = 0 ]; then
			says_nothing
			[ -z "$(ending run 0 || true)" ]
		else
			says "died of SIGSEGV"
			says "main at $(line_of handlers.c 'the faulting line')"
		fi
	done
}

# bats test_tags=same-with-any-mpi
@test "a call through a null pointer has its line, and a signal that was handled earlier is no cause" {
	try -139 "trace-run -o run $APPS/handlers null"
	says "call_null at $(line_of handlers.c 'the null call')"
	try -134 "trace-run -o run $APPS/handlers later"
	says 'died of SIGABRT: abort_below_array'
}

# bats test_tags=same-with-any-mpi
@test "a stack overflow and a fault in another thread have their stacks" {
	program=$(app deaths)
	for how in overflow thread; do launch $how 1 "$program" $how 0; done
	wait "${LAUNCHED[@]}"
	told_once overflow 'recurse at deaths.c:'
	told_once thread "write_nowhere at $(line_of deaths.c '*nowhere = 1')"
}

# bats test_tags=same-with-any-mpi
@test "the core is the program's, and shows the fault" {
	need gdb
	plain_build_only 'turn core files off'
	need_cores
	try -139 "trace-run -o run $APPS/handlers none"
	cores=(core*)
	[ ${#cores[@]} = 1 ]
	gdb -nx -batch -ex bt "$APPS/handlers" "${cores[0]}" | grep "^#0 .* main .*$(line_of handlers.c 'the faulting line')"
}

@test "a scheduler's SIGTERM leaves stacks and one verdict, also with a rank in MPI_Finalize" {
	start_job 1 trace-run -o job "$(app steps)" init ready barrier : -n 1 trace-run -o job "$(app steps)" init ready finalize
	is_stuck() { trace-cat -q job 2>/dev/null | exits 1 deadlock-report --proven >/dev/null 2>&1; }
	eventually is_stuck
	# shellcheck disable=SC2046
	kill $(descendants "$JOB" | xargs ps -o pid=,comm= -p | awk '$2 ~ /^(steps|trace-run)$/ { print $1 }')
	eventually test ! -e job/.job
	eventually grep -q 'full report' job.log
	cp job.log job.err
	told_once job 'Culprits: rank'
	for rank in 0 1; do
		[ "$(ending job $rank)" = 'cause=terminated signal=SIGTERM' ]
	done
	grep '^stack.*take|steps.c:.*Barrier' job/rank-0.rp
}

# bats test_tags=same-with-any-mpi
@test "a crash after the other ranks have ended well is judged with their records" {
	export PMI_SIZE=2 PMI_JOBID=7
	start env PMI_RANK=1 trace-run -o job sh -c "echo ready; until [ -e go ]; do sleep 0.05; done; exec $APPS/handlers none"
	eventually grep -q ready job.log
	PMI_RANK=0 trace-run -o job -z "$APPS/steps" +a -
	touch go
	exits 139 wait "$JOB"
	cp job.log job.err
	told_once job 'Verdict: crash' 'Culprits: rank [1]'
}

# bats test_tags=same-with-any-mpi
@test "a rank's state is that at the first death, unless it then ends by itself" {
	export PMI_SIZE=2 PMI_JOBID=7
	for last in 'sleep=100000' -; do
		rm -f go job.log
		start env PMI_RANK=0 trace-run -o job sh -c "echo ready; until [ -e go ]; do sleep 0.05; done; exec $APPS/steps +late moved $last"
		eventually grep -q ready job.log
		PMI_RANK=1 try -139 "trace-run -o job $APPS/handlers none"
		touch go
		eventually grep -q moved job.log
		[ "$last" = - ] || kill "$JOB"
		wait "$JOB" || true
		grep ^proc job/rank-0.rp | tail -n 1 | grep -oE 'state=[a-z]+|snap=[0-9]+' | xargs >>ends
	done
	[ "$(xargs <ends)" = 'state=killed snap=1 state=exited snap=2' ]
}

@test "--kill-on-deadlock ends a deadlock and waits for a slow rank; --kill-on-hang says why it kills" {
	launch deadlock 2 --hang-timeout 300ms --kill-on-deadlock "$(app hang)"
	launch slow 1 --hang-timeout 300ms --kill-on-deadlock "$(app steps)" init sleep=2500 barrier finalize : \
		-n 1 trace-run -o slow --hang-timeout 300ms --kill-on-deadlock "$(app steps)" init barrier finalize
	launch polls 1 --hang-timeout 300ms --kill-on-deadlock "$(app steps)" init poll=2500 barrier finalize : \
		-n 1 trace-run -o polls --hang-timeout 300ms --kill-on-deadlock "$(app steps)" init barrier finalize
	launch mutex 2 --hang-timeout 1s --kill-on-hang "$(app deaths)" mutex
	wait "${LAUNCHED[@]}"
	[ "$(cat {deadlock,slow,polls,mutex}.status | xargs)" = '124 0 0 124' ] || fail "$(tail ./*.status ./*.err ./*.out)"
	grep -q 'polled=1' polls/rank-0.rp
	told_once deadlock 'ending the job with status 124: it is deadlocked' 'Verdict: deadlock' 'Culprits: ranks [0-1]'
	lacks "$(<slow.err)" trace-run
	grep -q ^stack slow/rank-1.rp
	told_once mutex 'ending the job with status 124: no rank has made progress in MPI for 1s' 'waiting for a mutex that is held by thread'
}

# bats test_tags=same-with-any-mpi
@test "a snapshot interrupts no system call, and names the file that a thread waits for" {
	[ "$(trace-run -o run --hang-timeout 100ms "$APPS/handlers" epoll | xargs)" = '0 survived' ]
	mkfifo fifo
	start trace-run -o run --hang-timeout 100ms cat fifo
	eventually grep -q "doing=file file=$(pwd -P)/fifo syscall=open" run/rank-0.rp
	echo through >fifo
	wait "$JOB"
	[ "$(<job.log)" = through ]
}

# bats test_tags=same-with-any-mpi
@test "SIGKILL is put down to the out-of-memory killer only if the kernel has counted a kill" {
	unshare -rm true || skip 'there are no user namespaces'
	for kills in 4 5; do
		echo 'oom_kill 4' >vmstat
		try -137 "unshare -rm sh -c 'mount -t tmpfs none /sys/fs/cgroup && mount --bind vmstat /proc/vmstat &&
			exec trace-run -o run$kills sh -c \"echo oom_kill $kills >vmstat; exec $APPS/steps +a raise=9\"'"
	done
	says 'out-of-memory'
	[ "$(ending run4 0)" = 'cause=signal signal=SIGKILL' ]
	[ "$(ending run5 0)" = 'cause=signal signal=SIGKILL oom=1' ]
}

# bats test_tags=same-with-any-mpi
@test "MPICH's fatal errors are seen when it reaches its launcher through a port" {
	need mpirun.mpich
	mpicc.mpich -g -w -D_GNU_SOURCE -pthread -o deaths "$ROOT/test/apps/deaths.c"
	exits '[1-9]*' timeout 120 mpirun.mpich -pmi-port -n 2 trace-run -o job ./deaths bad_rank </dev/null 2>job.err
	told_once job 'Culprits: rank [1]' 'dest=17'
	eventually test ! -e job/.job
}

@test "whichever rank dies, however and whenever, it alone is blamed" {
	local ways=(segv thread fpe assert kill abort bad_rank bad_buffer exit3 recover_then_abort) victims=()
	program=$(app deaths)
	RANDOM=${SEED:-1}
	for job in 0 1 2; do
		victims+=($((RANDOM % 3)))
		way=${ways[RANDOM % ${#ways[@]}]} step=$((RANDOM % 6))
		launch "job$job" 3 "$program" "$way" "${victims[job]}" "$step"
	done
	wait "${LAUNCHED[@]}"
	for job in 0 1 2; do
		told_once "job$job" 'Verdict: crash' "Culprits: rank [${victims[job]}]"
		eventually test ! -e "job$job/.job"
		try -1 "deadlock-report job$job"
		has "$output" "Culprits: rank [${victims[job]}]"
	done
}
