# deadlock-report on deaths, kills, shifted collectives and stacks. deadlock.bats has the waits.
load common
load deadlock

# report ARGUMENT...: without this host's name.
report() {
	deadlock-report "$@" | sed "s/ on $(uname -n):/:/"
}

# FATE_SEEDS="$(seq 200)" tries more. The seed modulo 11 is the fate.
@test "random programs with a random death, kill or wrong collective: the rank is named" {
	for seed in ${FATE_SEEDS:-0 14 15 19 31 32}; do
		read -r fate expected < <("$APPS/random-fate" "$seed" answer)
		if [ "$fate" = cancel ]; then
			need_open_mpi 'its SIGTERM'
			: >job.log
			start_job 4 trace-run -o "$seed" "$APPS/random-fate" "$seed"
			eventually grep -q 'cancel me' job.log
			kill "$JOB"
			wait "$JOB" || true
		else
			mpi 4 trace-run -o "$seed" --hang-timeout 500ms --kill-on-hang "$APPS/random-fate" "$seed" >job.log 2>&1 || true
		fi
		[[ $(trace-cat -q "$seed" | verdict) =~ ^($expected)$ ]] || fail "seed $seed, $fate:" "$(cat job.log; trace-cat -q "$seed" | deadlock-report)"
	done
}

@test "a job that ended badly at a random moment never reads as none, or as a false deadlock" {
	for seed in {1..150}; do
		random-hang "$seed" ended >in.rp
		[[ "# $(verdict -q in.rp)" =~ ^$(tail -n 1 in.rp)$ ]] || fail "$(<in.rp)" "$(deadlock-report in.rp)"
	done
}

# job LINE...: three ranks with these records.
job() {
	records 'proc  rank=0-2  -  -  -  size=3' 'comm  rank=0-2  -  3  world  comm=0 members=0-2' "$@"
}

@test "a crash: the first to die with its stack and line, and where the others were" {
	job 'proc  rank=1  -  -  -  state=killed cause=signal signal=SIGSEGV address=0x8 died=100' \
		'stack  rank=1/thread=0  -  -  main|a.c:9;solve|a.c:4;VecNorm|libpetsc.so+0x10;??|libpetsc.so+0x20  fault=1' \
		'proc  rank=0  -  -  -  state=exited cause=error error=MPI_ERR_OTHER call=Recv site=a.c:7 died=200' \
		'proc  rank=2  -  -  -  state=killed cause=terminated signal=SIGTERM died=300' \
		'stack  rank=2/thread=0  -  -  main|a.c:12;PMPI_Barrier;sched_yield' 'coll  rank=2  -  1  Barrier  comm=0 active=1 site=a.c:12' >in.rp
	try -1 'deadlock-report in.rp'
	output_is <<-'EOF'
		Verdict: crash: a rank died of a signal.
		Culprits: rank [1]
		  rank [1]: died of SIGSEGV at address 0x8: solve at a.c:4, in VecNorm

		Stack of rank [1], innermost first:
		  ?? at libpetsc.so+0x20
		  VecNorm at libpetsc.so+0x10
		  solve at a.c:4
		  main at a.c:9

		Ranks that died later:
		  rank [0]: died of the error 'MPI_ERR_OTHER', in MPI_Recv at a.c:7

		Where the other ranks were:
		  rank [2]: main at a.c:12, in MPI_Barrier

		Chain of waits:
		  rank [2]: in call 1 to Barrier on world at a.c:12, waiting for ranks [0-1]
	EOF
	try -1 "deadlock-report --json in.rp | jq -c '[.first_dead, (.deaths[0] | .signal, .function, .file, .line, .library_call), .stack[-1]]'"
	[ "$output" = '[1,"SIGSEGV","solve","a.c",4,"VecNorm","main at a.c:9"]' ]
	same <(deadlock-report in.rp) <(deadlock-report -r in.rp | deadlock-report)
}

@test "each way to die has its words" {
	while IFS=: read -r attrs words; do
		try -1 "job 'proc  rank=1  -  -  -  $attrs' 'stack  rank=1  -  -  __libc_start_main;exit  fault=1' | deadlock-report --brief"
		has "$output" "rank [1]: $words"
	done <<-'EOF'
		cause=signal signal=SIGKILL:killed by SIGKILL
		cause=signal signal=SIGKILL oom=1:killed by the out-of-memory killer
		cause=abort status=3:called MPI_Abort with code 3
		cause=error error=MPI_ERR_RANK argument=dest=7:died of the error 'MPI_ERR_RANK', with the argument dest=7
		cause=exception error=ValueError:died of ValueError
		cause=exit status=0:exited with status 0 without calling MPI_Finalize, by returning from main
	EOF
}

@test "a long stack keeps the user's frames, and tells an overflow and an exception" {
	dies_in() { job "proc  rank=1  -  -  -  cause=signal signal=$1" "stack  rank=1  -  -  main|a.c:9;$2  fault=1" | deadlock-report; }
	try -1 "dies_in SIGSEGV '$(seq 20000 | sed 's/.*/deep|a.c:3/' | paste -sd';')'"
	has "$output" 'died of SIGSEGV, probably a stack overflow: deep at a.c:3'
	has "$output" $'\n  deep at a.c:3 (20000 times)\n  main at a.c:9\n'
	try -1 "dies_in SIGABRT '$(seq -s';' -f 'std::f%g' 20);__cxa_throw|libstdc++.so+0x1;std::terminate();abort'"
	has "$output" 'died of SIGABRT after an uncaught C++ exception: main at a.c:9, in std::f1'
	has "$output" $'\n  std::f20\n  and 18 more frames\n  std::f1\n  main at a.c:9\n'
}

@test "a rank that dies of a mismatch gives mismatch, and one that dies of a bad argument crash" {
	job 'past  rank=0,2  -  1  Bcast  comm=0 size=8' 'past  rank=1  -  1  Bcast  comm=0 size=4' >sizes.rp
	records 'proc  rank=1  -  -  -  cause=error error=Message\x20truncated argument=count=1' >truncated.rp
	try -1 'deadlock-report --brief sizes.rp truncated.rp'
	has "$output" 'Verdict: mismatch'
	has "$output" "rank [1]: died of the error 'Message truncated'"
	[ "$(records 'proc  rank=1  -  -  -  cause=error error=Invalid argument=count=-7' | verdict sizes.rp -)" = 'crash [1]' ]
}

@test "a rank that finalized early has its line, and a library's own threads are not shown" {
	job 'proc  rank=1  -  -  -  state=finalized' 'stack  rank=1/thread=0  -  -  main|a.c:4;PMPI_Finalize' \
		'stack  rank=0-2/thread=1  -  -  start_thread;ucs_poll|libucs.so+0x1;epoll_wait' 'coll  rank=0,2  -  1  Barrier  comm=0 active=1' >in.rp
	try -1 'deadlock-report in.rp'
	has "$output" $'Culprits: rank [1]\n  rank [1]: entered MPI_Finalize: main at a.c:4, in MPI_Finalize\n'
	lacks "$output" ucs_poll
}

@test "a job at its time limit has a culprit only if it had stopped communicating" {
	for seconds in 5 65; do
		job "proc  rank=0-2  -  -  -  state=killed cause=terminated signal=SIGTERM died=${seconds}200000000" \
			'coll  rank=0-1  5000000000  1  Barrier  comm=0 active=1' | deadlock-report -r >"$seconds.rp"
	done
	try -2 'deadlock-report --brief 5.rp'
	has "$output" 'Verdict: unknown: the job was ended while it still made progress'
	has "$output" 'by SIGTERM, 200ms after its last send or collective began'
	lacks "$output" Culprits
	[ "$(verdict 65.rp)" = 'stalled [2]' ]
}

@test "a correct program is never at fault, while it runs or when SIGTERM ends it" {
	need_open_mpi 'its SIGTERM'
	is_healthy() { [ "$(verdict run 2>/dev/null)" = 'none []' ]; }
	# On a crowded machine the whole job may have stood still just then.
	until grep -qs 'moving=1' run/*.rp; do
		[ $((++attempts)) -le 10 ]
		rm -rf run
		start_job 3 trace-run -o run "$APPS/random-calls" 1 10000000 1 legal
		eventually is_healthy
		for _ in {1..5}; do
			deadlock-report --proven --brief run
		done
		kill "$JOB"
		wait "$JOB" || true
		trace-cat -q run | deadlock-report --proven --brief >report
		run -1 grep -E '^Verdict: (none|mismatch|crash)' report
	done
}

# calls_of RANKS LINE...: Allreduce from each of these lines of a.c, through a library.
calls_of() {
	local number=0 line
	for line in "${@:2}"; do
		records "past  rank=$1  -  $((++number))  Allreduce  comm=0 site=libpetsc.so+0x7 from=main|a.c:$line;VecNorm|libpetsc.so+0x7;PMPI_Allreduce"
	done
	records "coll  rank=$1  -  $number  Allreduce  comm=0 active=${ACTIVE:-0}"
}

@test "an extra or a skipped collective is found where the call paths part" {
	{ job 'proc  rank=0-1  -  -  -  state=finalized' && calls_of 0-1 3 4 3 4 && ACTIVE=1 calls_of 2 3 9 4 3 4; } >extra.rp
	try -1 'deadlock-report --history extra.rp'
	output_is <<-'EOF'
		Verdict: mismatch: members of a communicator disagree on a collective.
		Culprits: rank [2]
		  rank [2]: made an extra call: collective 2 is Allreduce on world: main at a.c:9, in VecNorm, in MPI_Allreduce
		The other members:
		  ranks [0-1]: collective 2 is Allreduce on world: main at a.c:4, in VecNorm, in MPI_Allreduce

		Collectives on world:
		    number  ranks [0-1]                    rank [2]
		         1  Allreduce in VecNorm at a.c:3  Allreduce in VecNorm at a.c:3
		*        2  Allreduce in VecNorm at a.c:4  Allreduce in VecNorm at a.c:9
		*        3  Allreduce in VecNorm at a.c:3  Allreduce in VecNorm at a.c:4
		*        4  Allreduce in VecNorm at a.c:4  Allreduce in VecNorm at a.c:3
		*        5  -                              Allreduce in VecNorm at a.c:4
	EOF
	{ job 'proc  rank=2  -  -  -  state=finalized' && ACTIVE=1 calls_of 0-1 3 9 4 5 && calls_of 2 3 4 5; } >skipped.rp
	try -1 'deadlock-report --brief skipped.rp'
	has "$output" 'Culprits: rank [2]'
	has "$output" 'rank [2]: skipped the VecNorm at a.c:9, so collective 2 is'
	{ job 'proc  rank=0-2  -  -  -  state=finalized' && calls_of 0-1 3 4 5 && calls_of 2 4 5 6; } >legal.rp
	[ "$(verdict legal.rp)" = 'none []' ]
}

@test "calls through one helper are told apart by its callers, and an old shift is not given a line" {
	through_helper() { calls_of "$@" | sed 's/;VecNorm|libpetsc.so+0x7/;dot|a.c:1/; s/site=[^ ]*/site=a.c:1/'; }
	{ job 'proc  rank=0-1  -  -  -  state=finalized' && through_helper 0-1 3 4 3 4 && ACTIVE=1 through_helper 2 3 9 4 3 4; } >extra.rp
	try -1 'deadlock-report --history extra.rp'
	has "$output" 'rank [2]: made an extra call: collective 2 is Allreduce on world at a.c:1, called from main at a.c:9'
	has "$output" '*        2  Allreduce at a.c:1 from a.c:4  Allreduce at a.c:1 from a.c:9'
	try -1 "awk -F'\t' '\$1 != \"past\" || \$4 > 2' extra.rp | deadlock-report --brief"
	has "$output" 'rank [2]: got out of step before the recorded history begins'
}

@test "a rank that exits without MPI_Init is the culprit of those that hang or fail in it" {
	records 'proc  rank=1  -  -  -  size=3 state=exited' 'stack  rank=0  -  -  main|a.c:3;PMPI_Init' \
		'proc  rank=2  -  -  -  state=exited cause=error call=Init error=lost' >in.rp
	try -1 'deadlock-report --brief in.rp'
	has "$output" $'Culprits: rank [1]\n  rank [1]: exited without calling MPI_Init'
}

@test "misuse is a verdict under --strict, and a note without" {
	left='msg  rank=1  -  4  pending_receive  comm=0 peer=0 tag=2 request=1 site=a.c:5'
	[ "$(job 'proc  rank=0-2  -  -  -  state=finalized strict=1' "$left" | verdict)" = 'misuse [1]' ]
	try "job 'proc  rank=0-2  -  -  -  state=finalized' '$left' | deadlock-report"
	has "$output" $'Notes on the use of MPI:\n  rank [1]: a request was never completed: a receive with tag 2 on world at a.c:5'
	freed='msg  rank=1  -  -  misuse  what=freed_request call=Wait site=a.c:6'
	try -1 "job 'proc  rank=1  -  -  -  call=Wait site=a.c:6' '$freed' | deadlock-report"
	has "$output" 'rank [1]: in Wait at a.c:6, with a request that has been freed'
	[ "$(job 'proc  rank=1  -  -  -  call=Wait site=a.c:6 strict=1' "$freed" | verdict)" = 'misuse [1]' ]
}

@test "a rank that the probe could not follow is neither healthy, nor deadlocked, nor blamed" {
	waits=('coll  rank=0,2  -  1  Barrier  comm=0 active=1' 'msg  rank=1  -  4  pending_receive  comm=0 peer=0 tag=2 wait=all')
	[ "$(job "${waits[@]}" | verdict)" = 'deadlock [0,1]' ]
	job "${waits[@]}" 'proc  rank=1  -  -  -  dropped=requests' >dropped.rp
	try -2 'deadlock-report dropped.rp'
	has "$output" 'rank [1]: the probe ran out of room'
	deadlock-report --proven dropped.rp
	try -2 "records 'proc  rank=0-2  -  -  -  size=3 state=exited unseen=static' | deadlock-report"
	has "$output" 'ranks [0-2]: MPI calls were not seen, because the program is linked statically'
	lacks "$output" Culprits
}

# stacks RANKS PATH [ATTRS]: the same in two snapshots.
stacks() {
	records "stack  rank=$1/thread=0  -  -  $2  snap="{1,2}"${3:+ $3}"
}

@test "stacks alone name a rank that stays outside MPI or is stopped, and nobody else" {
	stacks 0,2 'main|a.c:9;PMPI_Barrier;sched_yield' >waiting.rp
	stacks 1 'main|a.c:7;load|a.c:3;__open|open64.c:41' 'doing=file file=/data/in' >blocked.rp
	try -1 'deadlock-report --brief waiting.rp blocked.rp'
	output_is <<-'EOF'
		Verdict: stalled: judging from stacks alone, some ranks keep the rest waiting.
		Culprits: rank [1]
		  rank [1]: outside MPI: load at a.c:3, in open, blocked on the file /data/in
		Stacks prove neither a deadlock nor health. To see who waits for whom, run the job under trace-run.
	EOF
	stacks 1 'main|a.c:5;PMPI_Recv' >inside.rp
	try -2 'deadlock-report waiting.rp inside.rp'
	has "$output" $'  rank [1]: main at a.c:5, in MPI_Recv\nThe odd one out is rank [1].'
	[ "$(records 'proc  rank=0-2  -  -  -  snap=2' 'proc  rank=2  -  -  -  state=stopped snap=2' | verdict waiting.rp inside.rp -)" = 'stalled [2]' ]
	try -2 "sed '1s/a.c:9/a.c:8/' waiting.rp | deadlock-report - blocked.rp"
	has "$output" 'Verdict: unknown: some ranks move between the snapshots'
	lacks "$output" 'odd one'
	[ "$(stacks 0-2 'main|a.c:7' | verdict)" = 'unknown []' ]
}

@test "stacks alone: real backtraces" {
	need_data stacks
	[ "$(trace-cat "$DATA"/stacks/cxx-omp/gdb/rank%r.txt | verdict)" = 'stalled [2]' ]
	try -2 "trace-cat $DATA/stacks/recvcycle/gdb/rank%r.txt | deadlock-report"
	has "$output" 'The odd ones out are ranks [0-1].'
}

@test "the directory of a job that still runs gives the verdict, and so do its stacks alone" {
	need_ptrace
	start_job 3 trace-run -o run "$APPS/deaths" mutex
	names_mutex() { exits 1 report "$@" 2>/dev/null | grep "^  rank .1.: outside MPI: wait_for_mutex at deaths.c:.*held by thread"; }
	eventually names_mutex run
	from_stacks() { stack-grab --job "$JOB" --count 2 --interval 10ms | grep -vE '^(comm|coll|past|msg|counts)' | names_mutex --brief; }
	eventually from_stacks
}

@test "Python: a mismatch has the script's lines" {
	job 'past  rank=0  -  1  Barrier  comm=0 site=MPI.so+0x1' 'coll  rank=0  -  1  Barrier  comm=0 active=1' \
		'past  rank=1-2  -  1  Bcast  comm=0 site=MPI.so+0x2' 'coll  rank=1-2  -  1  Bcast  comm=0' \
		'stack  rank=0/thread=0  -  -  step|app.py:9|python;comm.barrier||pycall;PMPI_Barrier' >in.rp
	try -1 'deadlock-report --brief in.rp'
	has "$output" 'rank [0]: collective 1 is Barrier on world: step at app.py:9, in comm.barrier, in MPI_Barrier'
	has "$output" 'ranks [1-2]: collective 1 is Bcast on world in mpi4py'
}
