# Runs alone, since stack-grab is also tried without naming a job.
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_ptrace
}

# shows TEXT...: whether the job's tree, on one line, has each text.
shows() {
	stack-grab -q --job "$JOB" >stacks.rp 2>/dev/null || return
	outline --mpi-frames none stacks.rp | tr -s ' \n' ' ' >tree
	for text; do grep -qF -- "$text" tree || return; done
}

# That MPI starts in each rank.
mpi_threads() {
	if has_open_mpi; then echo 2; else echo 1; fi
}

is_in_state() {
	[[ $(ps -o stat= -p "$1") == "$2"* ]]
}

@test "17 ranks behind wrapper scripts: two in a receive, fifteen in a barrier" {
	start_job 17 sh -c "$APPS/hang; true"
	eventually shows \
		"[0-1] main() at $(line_of hang.c '	exchange(rank);') exchange() at $(line_of hang.c MPI_Recv) PMPI_Recv()" \
		"[2-16] main() at $(line_of hang.c '	sync_all();') sync_all() at $(line_of hang.c MPI_Barrier) PMPI_Barrier()" \
		"Odd group: ranks [0-1] on $(uname -n), in PMPI_Recv from exchange" "Hidden: $((17 * $(mpi_threads))) idle threads"
	[ "$(grep -c '^proc.*size=17 .*exe=[^ ]*/hang state=running' stacks.rp)" = 17 ]
	mv tree first
	shows main
	cmp first tree
}

@test "Fortran" {
	mpifort -g -o fhang "$ROOT/test/apps/fhang.f90"
	start_job 4 ./fhang
	eventually shows '[0-1] fhang() at fhang.f90:16 halo::swap() at fhang.f90:7 PMPI_Recv()' '[2-3] fhang() at fhang.f90:17 PMPI_Barrier()'
}

@test "C++ with OpenMP: the blocked worker shows, and idle ones do not" {
	mpicxx -g -O1 -fopenmp -DOMPI_SKIP_MPICXX -o locked "$ROOT/test/apps/locked.cpp"
	start_job 4 ./locked
	eventually shows "[0-1,3] main() at $(line_of locked.cpp MPI_Barrier) PMPI_Barrier()" \
		'app::Grid<double>::operator()' 'std::mutex::lock() at std_mutex.h' "Hidden: $((7 + 4 * $(mpi_threads))) idle threads"
}

@test "a stripped binary that has been deleted, and one with a separate debug file" {
	strip -o stripped "$APPS/hang"
	start_job 4 ./stripped
	eventually shows '[0-1] ??() at stripped+0x' PMPI_Recv '[2-3] ??() at stripped+0x' PMPI_Barrier
	mv tree first
	rm stripped
	eventually shows "$(cat first)"
	objcopy --only-keep-debug "$APPS/hang" hang.debug
	objcopy --strip-all --add-gnu-debuglink=hang.debug "$APPS/hang" linked
	start_job 2 ./linked
	eventually shows "exchange() at $(line_of hang.c MPI_Recv)"
}

@test "LAMMPS with one rank frozen: it is named, and stays stopped" {
	need_lammps
	sed 's/^run.*/run 10000000/' "$MELT" >in.melt
	start_job 4 lmp -in in.melt -log none
	eventually shows 'LAMMPS_NS::Verlet::run()'
	frozen=$(sed -nE 's/^proc.*rank=2\t.* pid=([0-9]+).*/\1/p' stacks.rp)
	kill -STOP "$frozen"
	eventually shows "Stopped: rank [2] on $(uname -n)" 'LAMMPS_NS::Verlet::run()' PMPI_
	eventually is_in_state "$frozen" T
}

@test "samples tell stuck ranks from moving ones, and make a profile" {
	start_job 3 "$APPS/hang" compute
	eventually shows compute PMPI_Recv PMPI_Barrier
	stack-grab --job "$JOB" --count 40 --interval 10ms >samples.rp
	try 'stack-merge samples.rp'
	for text in 'moving over 40 samples: [0]' 'stuck over 40 samples: [1]' 'stuck over 40 samples: [2]'; do has "$output" "$text"; done
	try 'thresh-report samples.rp'
	grep -E ' 33.3% .* compute \[function\]' <<<"$output"
	has "$output" "PMPI_Barrier at $(line_of hang.c MPI_Barrier) [mpi]"
	lacks "$output" event_base_loop
}

# sleeper VARIABLE...: a stand-in for a rank of another launcher.
sleeper() {
	start env "$@" sleep 600
	eventually grep -q '^sleep' "/proc/$JOB/cmdline"
}

@test "Slurm's job ids and MPICH's ranks; several jobs are listed" {
	id=$((5000000 + $$))
	sleeper SLURM_JOB_ID="$id" SLURM_PROCID=0 ENVIRONMENT=BATCH
	sleeper SLURM_JOB_ID="$id" SLURM_STEP_ID=0 SLURM_PROCID=3 SLURM_NTASKS=5
	try "stack-grab --job $id | stack-merge"
	has "$output" '1 process, 100% of total [3]'
	has "$output" 'missing from the input): ranks [0-2,4]'
	try 'stack-grab | grep -c ^proc.*rank=3'
	sleeper SLURM_JOB_ID="$id" SLURM_STEP_ID=1 SLURM_PROCID=0 PMI_RANK=7 PMI_SIZE=8
	try "stack-grab --job $id.1"
	has "$output" /rank=7/
	try -2 stack-grab
	says "--job $id.0: 1 ranks of sleep"
	try -2 'stack-grab --job 4999999'
	says 'no such process'
}

@test "no signal is lost, even when stack-grab is killed" {
	start "$APPS/victim" signals 400000
	grabbed() { stack-grab -q "$JOB" | grep 'main|victim.c' >stacks.rp; }
	eventually grabbed
	while kill -0 "$JOB" 2>/dev/null; do
		timeout --foreground -s KILL 0.3 stack-grab -q --count 100000 --interval 0 "$JOB" >>stacks.rp 2>/dev/null || true
	done
	wait "$JOB"
	grep -q 'main|victim.c' stacks.rp
}

@test "no system call is interrupted or cut short, and time-outs expire" {
	[ "$(uname -m)" = x86_64 ] || skip 'only on x86-64'
	start "$APPS/syscalls"
	grabbed_until_ready() { stack-grab -q --count 200 --interval 0 --timeout 60s "$JOB" >stacks.rp && [ -e ready ]; }
	eventually grabbed_until_ready
	touch stop
	wait "$JOB" || { cat job.log && false; }
	grep -q 'time_out|syscalls.c:[0-9]*;epoll_wait' stacks.rp
}

@test "a process in disk sleep has a stack; those that are traced or gone are reported" {
	sleeper PMI_RANK=0
	healthy=$JOB
	start env PMI_RANK=1 "$APPS/victim" sleep
	eventually is_in_state "$JOB" D
	try "stack-grab --timeout 500ms $healthy $JOB 4999999 | stack-merge"
	has "$output" "main() at $(line_of victim.c 'clone(linger')"
	says 'cannot read process 4999999: gone'
	has "$output" 'No stack (unreadable): rank [2]'
	pkill -KILL -P "$JOB"
	wait "$JOB"
	start gdb -batch -p "$healthy" -ex 'shell sleep 100'
	eventually is_in_state "$healthy" t
	try -2 "stack-grab $healthy"
	says "process $JOB, perhaps a debugger, traces it already"
	# shellcheck disable=SC2034
	STARTED=("$JOB" "$healthy") # The debugger must end first.
}

@test "two at once take turns, and a Slurm job's id counts before an equal pid" {
	sleeper PMI_RANK=5
	first=$JOB
	stack-grab --count 300 --interval 0 "$first" >a.rp 2>a.err &
	stack-grab --count 300 --interval 0 "$first" >b.rp 2>b.err
	wait $!
	[ "$(cat a.rp b.rp | grep -c ^stack)" = 600 ]
	sleeper SLURM_JOB_ID="$first" SLURM_STEP_ID=0 SLURM_PROCID=3
	try "stack-grab --job $first"
	has "$output" /rank=3/
	lacks "$output" /rank=5/
}

@test "another user's process is not permitted, and the message says why" {
	[ "$(id -u)" != 0 ] || as=(setpriv --reuid 65534 --bounding-set -all)
	run -2 "${as[@]}" /dev/fd/5 1 5<"$BUILD/bin/stack-grab"
	has "$output" 'not permitted: it belongs to user 0'
}

@test "the text of real gdb and eu-stack gives the same tree as stack-grab" {
	need gdb
	need eu-stack
	start_job 3 "$APPS/hang"
	eventually shows '[0-1] main' PMPI_Recv '[2] main' PMPI_Barrier
	own_frames() { outline --mpi-frames none | sed '/^Odd/,$d'; }
	own_frames <stacks.rp >expected
	sed -nE 's/^proc.*rank=([0-9])\t.* pid=([0-9]+).*/\1 \2/p' stacks.rp | while read -r rank pid; do
		gdb -batch -ex 'thread apply all bt full' -p "$pid" >"gdb$rank" 2>&1
		eu-stack -v -b -i -p "$pid" >"eu$rank"
	done
	for tool in gdb eu; do
		trace-cat "$tool%r" | own_frames | sed '/^Hidden/d' | same - <(sed '/^Hidden/d' expected)
	done
	try "trace-cat 'gdb%r' | stack-merge --vars"
	has "$output" "argc = '1' [0-1]"
}

@test "the stacks that Open MPI prints at its timeout are read" {
	need gdb
	need_open_mpi 'its --get-stack-traces'
	cat >gstack <<-'EOF'
		#!/bin/sh
		gdb -batch -ex 'thread apply all bt' -p "$1" 2>&1
	EOF
	chmod +x gstack
	PATH=$PWD:$PATH mpi 1 --timeout 4 --get-stack-traces "$APPS/hang" compute >ompi.txt 2>&1 || true
	try 'trace-cat ompi.txt'
	has "$output" "host=$(uname -n)"
	has "$output" 'main|hang.c:'
}

@test "--count 0 goes on until it is interrupted or the job ends, and its output is whole" {
	start sleep 600
	target=$JOB
	start sh -c "exec stack-grab --count 0 --interval 5ms $target >stacks.rp"
	eventually grep -qs snap=3 stacks.rp
	kill -INT "$JOB"
	wait "$JOB"
	has "$(stack-merge stacks.rp)" 'stuck over'
	start sh -c "stack-grab --count 0 --interval 5ms $target | stack-merge --follow >shown"
	eventually grep -qs 'not moved for' shown
	kill "$target"
	wait "$JOB"
}
