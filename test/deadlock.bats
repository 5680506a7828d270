load common
load deadlock

# judge_programs REGEX: runs each program of the table whose verdict matches.
judge_programs() {
	local name kind culprits options words failed=0
	"$APPS/waits" | grep -E " ($1) " | awk -v every="${SANITIZED:+3}" '!every || NR % every == 1' >programs
	[ -s programs ]
	while read -r name kind culprits options; do
		[ "$kind" = none ] || options+=' --kill-on-hang'
		read -ra words <<<"$options"
		status=0
		MPI_TIMEOUT=60 mpi 4 trace-run -o "$name" --hang-timeout 500ms "${words[@]}" -- "$APPS/waits" "$name" >log 2>&1 || status=$?
		if ! has_open_mpi && [[ $kind = mis* ]]; then # MPICH may abort, and kills without warning.
			trace-cat -q "$name" >recovered.rp
			rm "$name"/*
			mv recovered.rp "$name"
		fi
		if [ "$(verdict "$name")" != "$kind $culprits" ] || [[ "$kind $status" != @(none 0|mis*|[ds]* 124) ]]; then
			echo "$name: status $status, expected $kind $culprits" && cat log
			deadlock-report "$name" || true
			failed=1
		fi
		! has_open_mpi || survives_reduction "$name" || failed=1
	done <programs
	return "$failed"
}

@test "wrong programs: each verdict and its culprits" {
	judge_programs 'deadlock|mismatch|misuse'
}

@test "right but suspicious programs raise no false alarm" {
	judge_programs 'none|stalled'
}

@test "the analysis agrees with brute force on random programs" {
	for seed in {1..400}; do
		random-hang "$seed" >in.rp
		[ "# $(verdict in.rp)" = "$(head -n 1 in.rp)" ] || fail "$(<in.rp)" "$(deadlock-report in.rp)"
	done
}

@test "Fortran: the report, the stacks and the graph of one run" {
	mpifort -g -o fhang "$ROOT/test/apps/fhang.f90"
	try -124 'mpi 4 trace-run -o run --hang-timeout 1s --kill-on-hang ./fhang'
	try -1 "deadlock-report run | sed 's/ on $(uname -n):/:/'"
	output_is <<-'EOF'
		Verdict: deadlock: ranks wait for each other in a cycle.
		Culprits: ranks [0-1]
		  rank [0]: in a receive from rank 1 with tag 0 on MPI_COMM_WORLD at fhang.f90:7
		  rank [1]: in a receive from rank 0 with tag 0 on MPI_COMM_WORLD at fhang.f90:7

		Chain of waits:
		  rank [0]: in a receive from rank 1 with tag 0 on MPI_COMM_WORLD at fhang.f90:7, waiting for rank [1]
		  rank [1]: in a receive from rank 0 with tag 0 on MPI_COMM_WORLD at fhang.f90:7, waiting for rank [0]
		  ranks [2-3]: in call 1 to Barrier on MPI_COMM_WORLD at fhang.f90:17, waiting for ranks [0-1]

		Information for group '0' (MPI_COMM_WORLD)
		Group members [2-3] (size 4) are in call 1 to Barrier.
		Group members [0-1] (size 4) have made no call to Barrier.
		Group members [0-1] (size 4) are not in a call to the collectives.
		Total: 1 communicators of which 1 are in use.
		No data was recorded for 0 communicators

		Where the ranks are:
		  ranks [0-1]: halo::swap at fhang.f90:7, in MPI_Recv
		  ranks [2-3]: fhang at fhang.f90:17, in MPI_Barrier
	EOF
	try 'stack-merge run'
	has "$output" 'halo::swap() at fhang.f90:7'
	[ "$(ls -A run)" = "$(printf 'rank-%s.rp\n' 0 1 2 3)" ]
	need dot
	[ "$(deadlock-report --dot run | dot -Tplain | grep -c ^edge)" = 4 ]
}

@test "ranks in MPI_Finalize are killed before the others, or mpirun itself might hang" {
	try -124 "mpi 4 trace-run -o run --hang-timeout 500ms --kill-on-hang $APPS/waits waitall_with_finished_peer"
	# A rank's file is finished when its program has died. Ranks 1 and 3 have nothing left to do.
	stat -c %.3Y run/rank-{1,3,0,2}.rp | xargs | awk '{ exit !($1 + 0.2 < $3 && $1 + 0.2 < $4 && $2 + 0.2 < $3 && $2 + 0.2 < $4) }'
}

@test "near misses are pointed out" {
	for name in wrong_tag wrong_comm; do
		try -124 "mpi 4 trace-run -o run --hang-timeout 500ms --kill-on-hang $APPS/waits $name"
		exits 1 deadlock-report run >>report
	done
	grep 'rank \[1\]: a receive from rank 0 with tag 2 .*; rank \[0\] last made a send to rank 1 with tag 1 .*: the tags differ' report
	grep 'rank \[0\] posted a send to rank 1 with tag 0 on MPI_Comm_dup .*: the communicators differ' report
}

@test "a rank that exits without MPI_Finalize is blamed, with no time-out set" {
	mpi 1 trace-run -o run "$APPS/steps" init sleep=2500 : -n 2 trace-run -o run "$APPS/steps" init barrier >log 2>&1 || true
	[ "$(trace-cat -q run | verdict)" = 'crash [0]' ]
}

live_verdict_is() {
	[ "$(stack-grab -q --job "$JOB" 2>/dev/null | verdict 2>/dev/null)" = "$1" ]
}

@test "live without a time-out, and after SIGTERM" {
	need_ptrace
	start_job 4 trace-run -o run "$APPS/waits" message_and_barrier
	eventually live_verdict_is 'deadlock [0,3]'
	eventually sh -c 'trace-cat -q run | deadlock-report | grep "Culprits: ranks .0,3."'
	kill "$JOB"
	wait "$JOB" || true
	[ "$(trace-cat -q run | verdict)" = 'deadlock [0,3]' ]
}

@test "LAMMPS: none while it runs and when it ends under --strict, and a frozen rank is named" {
	need_lammps
	need_ptrace
	mpi 4 trace-run --strict -o run lmp -in "$MELT" -log none -screen none
	try 'deadlock-report run'
	has "$output" 'Verdict: none'
	sed 's/^run.*/run 10000000/' "$MELT" >in.melt
	start_job 4 trace-run -o run --hang-timeout 3s --kill-on-hang lmp -in in.melt -log none
	eventually live_verdict_is 'none []'
	eventually grep -q Step job.log
	kill -STOP "$(stack-grab --job "$JOB" | sed -nE 's/^proc.*rank=2\t.* pid=([0-9]+).*/\1/p')"
	exits 124 wait "$JOB"
	[ "$(trace-cat -q run | verdict)" = 'stalled [2]' ]
}

world() {
	records 'comm  rank=0-2  -  3  w  comm=0 members=0-2' "$@"
}

@test "a long transfer, a message that has arrived, and ranks that move are no deadlock" {
	receive='msg  rank=0  -  9  pending_receive  comm=0 peer=1 tag=5 wait=all'
	barrier='coll  rank=1-2  -  1  Barrier  comm=0 active=1'
	[ "$(world "$receive" "$barrier" | verdict)" = 'deadlock [0,1]' ]
	for relief in 'msg  rank=1  -  9  pending_send  comm=0 peer=0 tag=5' 'msg  rank=0  -  9  unexpected_message  comm=0 peer=1 tag=5' \
		'proc  rank=0  -  -  -  moving=1' 'proc  rank=0  -  -  -  state=finalized snap=1'; do
		expected='none []'
		[[ $relief != *snap* ]] || expected='deadlock [0]'
		[ "$(world "$receive" "$barrier" "$relief" | verdict)" = "$expected" ]
	done
}

@test "ranks without data, and calls that are not followed, never read as none" {
	[ "$(records 'comm  rank=0  -  3  w  comm=0 members=0-2' 'coll  rank=0  -  1  Barrier  comm=0 active=1' | verdict)" = 'stalled [1,2]' ]
	[ "$(world 'proc  rank=1  -  -  -  call=Win_fence' | verdict)" = 'stalled []' ]
	try -2 "records 'stack  rank=0  -  -  main' | deadlock-report"
	says 'the input has 1 stack records'
	[ -z "$output" ]
	try -2 "world 'msg  rank=0  -  9  pending_receive  comm=0 peer=x' | deadlock-report"
	says 'stdin:2: peer=x is not a number'
}

@test "a hundred thousand ranks and a straggler fit a screen" {
	try -1 'make-barrier 100000 | deadlock-report'
	has "$output" 'rank [77777] on node1215: computing'
	[ "${#lines[@]}" -lt 24 ]
}

minfo() {
	printf '%s\n' "out: c:0 rank:$1" 'out: c:0 size:2' 'out: c:0 str:1 name' w 'out: c:0 id:0' 'out: c:0 rt:0' 'out: c:0 rt:1' "${@:2}" 'done'
}

@test "minfo's text in both forms; an unknown line is a bad line, outside free text" {
	minfo 0 'col: id:0 count:1 active:1' >rank0
	minfo 1 "comm0: Collective 'Bcast': call count 2, not active" 'Msg: start:1' 'Msg: op_type:1' 'Msg: desired_local_rank:0' \
		'anything at all' 'Msg: desired_tag:7' 'Msg: done:1' | sed 's/count 2/count 0/' >rank1
	[ "$(trace-cat rank0 rank1 | verdict)" = 'deadlock [0,1]' ]
	for line in 'coll: id:0 count:1' 'col: id:99 count:1 active:1' 'Msg: op_type:1'; do
		try -2 "minfo 0 '$line' | trace-cat"
		says 'stdin:8: not a line of'
	done
	minfo 0 'Msg: start:1' 'Msg: op_type:4' 'Msg: done:1' 'msg0: Operation 7 (x) status 0' 'msg1: Operation x' >odd
	try 'trace-cat --skip-bad odd | cut -f1'
	says 'skipped 3 bad lines'
	lacks "$output" msg
	try -2 'head -n 8 rank0 | trace-cat'
	says 'no done line'
}

@test "padb's real files give their known answers" {
	need_data padb
	[ "$(trace-cat "$DATA/padb/minfo/rank%r.txt" | verdict)" = 'mismatch [5]' ]
	trace-cat "$DATA/padb/collectives-8.txt" >queues.rp
	[ "$(verdict queues.rp)" = 'deadlock [5,6]' ]
	# padb counts within the communicator, and this one starts at world rank 4.
	exits 1 deadlock-report queues.rp | sed -n '/^Information/,$p' | diff - <(sed 's/\[0-1,3\]/[4-5,7]/; s/\[2\]/[6]/' "$DATA/padb/collectives-8.report")
}
