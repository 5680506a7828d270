load common

# Rank 0's, while its link stands.
mapping() {
	readlink run/rank-0.map
}

@test "without MPI: regions nest, take the time they took, and nothing stays behind" {
	for clock in cycles system; do
		start=$(date +%s%N)
		RANKPIPE_CLOCK=$clock trace-run -o run -- "$APPS/steps" +a +'b;c' sleep=200 - repeat=3 -
		elapsed=$(($(date +%s%N) - start))
		run -0 calls run
		printf '%s\n' 'a calls=1' 'a;b\x3bc calls=1' 'a;tick calls=3' | output_is
		slept=$(grep -F 'x3bc' run/rank-0.rp | cut -f4)
		[ "$slept" -ge 199000000 ]
		[ "$slept" -le "$elapsed" ]
	done
	[ "$(ls -A run)" = rank-0.rp ]
	try "trace-run -o run -- printenv RANKPIPE_MAPPING"
	[[ -n $output && ! -e $output ]]
}

@test "the header needs no library, in C and C++, position-independent or not" {
	printf '#include <rankpipe/region.h>\nint main(void) { rp_region_begin("r"); rp_region_end(); return 0; }\n' >r.c
	for flags in '-std=c89' '-O2 -fno-pie -no-pie' '-x c++'; do
		read -ra words <<<"$flags"
		cc -Wall -Werror -I"$ROOT/include" "${words[@]}" -o r r.c
		./r
		trace-run -o run ./r
		[ "$(calls run)" = 'r calls=1' ]
	done
}

@test "stdio, exit status and signals pass through" {
	try -7 "echo in | trace-run -o run -- sh -c 'cat; echo err >&2; exit 7'"
	[ "$output" = in ]
	says_exactly err
	try -139 "trace-run -o run -- $APPS/steps raise=11"
	run -127 trace-run -o run -- no-such-program
	[ "$(trace-run -o run grep -E 'Sig(Blk|Ign)' /proc/self/status)" = "$(grep -E 'Sig(Blk|Ign)' /proc/self/status)" ]
	start trace-run -o run -- sh -c 'trap "exit 9" USR1; echo ready; while :; do sleep 0.05; done'
	eventually grep -q ready job.log
	kill -USR1 "$JOB"
	exits 9 wait "$JOB"
	try -2 'trace-run -o /dev/null/run true'
	says 'Not a directory'
}

@test "a pipe that the program closes is closed" {
	mkfifo out extra
	trace-run -o run sh -c 'exec >&- 5>&-; until [ -e go ]; do sleep 0.05; done' >out 5>extra 3>&- &
	STARTED+=($!)
	timeout 60 sh -c 'exec 6<out 7<extra; cat <&6; cat <&7'
	touch go
	wait $!
}

is_in_state() {
	[[ $(ps -o state= -p "$2") = "$1" ]]
}

@test "SIGTSTP stops trace-run only with the program, and an earlier alarm is the program's" {
	set -m
	start trace-run -o run sh -c 'echo $$ >pid; exec sleep 300'
	eventually test -s pid
	kill -TSTP "$JOB"
	eventually is_in_state T "$(<pid)"
	eventually is_in_state T "$JOB"
	kill -CONT "$JOB"
	eventually is_in_state S "$(<pid)"
	kill "$JOB"
	start trace-run -o other sh -c 'trap "exit 9" TSTP; echo ready; while :; do sleep 0.05; done'
	set +m
	eventually grep -q ready job.log
	kill -TSTP "$JOB"
	eventually is_in_state '' "$JOB"
	exits 9 wait "$JOB"
	exits 142 perl -e 'alarm 1; exec @ARGV' trace-run -q -o run sleep 60
}

@test "a directory that does not answer holds up neither the start nor the end" {
	cc -shared -fPIC -o start.so -x c - <<-'END'
		#include <stdio.h>
		int pause(void);
		int symlink(const char *to) { dprintf(2, "%s\n", to); return pause(); }
	END
	ASAN_OPTIONS=verify_asan_link_order=0 try -7 "LD_PRELOAD=./start.so trace-run -o run --io-timeout 1s sh -c 'exit 7'"
	says 'does not answer; running the program without measuring it'
	says_lines 2
	# shellcheck disable=SC2154
	[[ $stderr = /* && ! -e ${stderr%%$'\n'*} ]]
	# shellcheck disable=SC2016
	try -7 'trace-run -o run --io-timeout 2s sh -c "kill -STOP \$PPID; exit 7"'
	says 'does not answer'
	trace-run -o run true
}

@test "children and wrapper scripts do not confuse it" {
	trace-run -o run -- sh -c "ls >/dev/null; $APPS/steps +first; $APPS/steps +a spawn +b - -; true"
	run -0 calls run
	printf '%s\n' 'a calls=1' 'a;b calls=1' 'first calls=1 open=1' | output_is
}

@test "a job with only some ranks measured runs right, and no old rank stays" {
	mpi 4 trace-run -o run -- "$APPS/heat"
	try "mpi 1 $APPS/heat : -n 1 trace-run -z -o run -- $APPS/heat : -n 1 $APPS/heat"
	[ "$output" = 'heat 300.0' ]
	[ "$(ls -A run)" = rank-1.rp.gz ]
	try 'thresh-report run'
	has "$output" 'MISSING (no records, so in none of these figures): ranks [0,2]'
}

@test "mpirun's signals reach the program once, and the wrong order of commands is named" {
	start_job 1 trace-run -o run -- bash -c 'trap "echo got" USR1; trap "exit" USR2; echo ready; while :; do sleep 0.05; done'
	eventually grep -q ready job.log
	kill -USR1 "$JOB"
	eventually grep -qx got job.log
	kill -USR2 "$JOB"
	wait "$JOB" || true
	[ "$(grep -cx got job.log)" = 1 ]
	try "timeout 120 trace-run -o run ${MPIRUN[*]} -n 2 $APPS/heat </dev/null"
	says 'the order is: mpirun -n N trace-run'
}

@test "a long trace drops nothing, in bounded memory" {
	kb=$(peak_kb trace-run -o run --trace -- "$APPS/steps" +all repeat=1500000 -)
	[ "$(calls run | xargs)" = 'all calls=1 all;tick calls=1500000' ]
	[ -n "${SANITIZED:-}" ] || [ "$kb" -lt 30000 ]
	trace-run -o run -- "$APPS/steps" distinct=100000
	[ "$(calls run | wc -l)" = 100000 ]
}

@test "an end too many, a crash and SIGKILL each give records, with open spans marked" {
	for mode in --gzip --trace; do
		for signal in 11 9; do
			try "-$((128 + signal))" "trace-run -o run $mode -- $APPS/steps - +a repeat=5 +b raise=$signal"
			says 'rank 0 ended a region when none was open'
			[ "$(calls run | xargs)" = 'a calls=1 open=1 a;b calls=1 open=1 a;tick calls=5' ]
			trace-cat run | grep state=killed
		done
	done
}

@test "MPI_Abort and the scheduler's SIGTERM leave every rank's records" {
	try -3 "mpi 1 trace-run -o run $APPS/steps init barrier sleep=500 abort : -n 2 trace-run -o run $APPS/steps init barrier barrier"
	trace-cat run >all.rp
	[ "$(grep -c 'MPI_Barrier.*calls=2 open=1' all.rp)" = 2 ]
	grep 'MPI_Abort.*open=1' all.rp
	start_job 3 trace-run -o run "$APPS/steps" init +work ready sleep=100000
	eventually awk '/ready/ { n++ } END { exit n != 3 }' job.log
	kill "$JOB"
	wait "$JOB" || true
	[ "$(trace-cat run | grep -c 'work.*open=1')" = 3 ]
}

@test "when trace-run is killed too, reports say so and trace-cat recovers the rest" {
	for mode in --gzip --trace; do
		: >job.log
		start trace-run -o run "$mode" -- "$APPS/steps" +a repeat=200000 ready sleep=100000
		eventually grep -q ready job.log
		trace-cat -q "$(mapping)" | grep state=running
		[ "$(stat -c %a "$(mapping)")" = 600 ]
		# shellcheck disable=SC2046
		kill -KILL $(descendants "$JOB" | tac) "$JOB"
		wait "$JOB" || true
		try -2 'thresh-report run'
		says 'trace-run was killed, or still runs, for 1 rank; trace-cat run'
		eventually sh -c 'trace-cat -q run | grep state=killed'
		[ "$(trace-cat -q run | calls | xargs)" = 'a calls=1 open=1 a;tick calls=200000' ]
		left=$(mapping)
	done
	trace-run -o run true
	[ ! -e "$left" ]
}

@test "spans with several messages are recovered once, wherever the file stops" {
	mkdir cut
	mpi 1 trace-run -o run --trace -- sh -c "$APPS/messages; cp \$RANKPIPE_MAPPING cut/rank-0.map"
	grep ^span run/rank-0.rp >whole
	for lines in 1 4 90 "$(wc -l <whole)"; do
		{ echo '#rankpipe 1 begin' && head -n "$lines" whole; } >cut/rank-0.rp
		same <(trace-cat -q cut | grep ^span | cut -f5,6) <(cut -f5,6 whole)
	done
}

@test "a scribbled mapping gives an error or records, never a crash" {
	trace-run -o run --trace -- sh -c "$APPS/steps +a distinct=9 +b; cp \$RANKPIPE_MAPPING good"
	RANDOM=2
	for _ in {1..60}; do
		cp --sparse=always good bad
		printf '\377\001' | dd of=bad bs=1 seek=$((RANDOM % 2400)) conv=notrunc status=none
		reads_or_refuses bad trace-cat bad
	done
}

@test "a full disk never takes the program down, and shows in the records" {
	try "(ulimit -f 8000; trace-run -o run --trace -- $APPS/steps repeat=500000 survived)"
	[ "$output" = survived ]
	says 'run/rank-0.rp: File too large'
	try -2 'trace-cat run >/dev/null'
	try "(ulimit -f 200; trace-run -o run -- $APPS/steps distinct=50000 survived)"
	[ "$output" = survived ]
	says 'the probe ran out of room'
	try "(ulimit -f 1; trace-run -o run -- $APPS/steps survived)"
	[ "$output" = survived ]
}

@test "LAMMPS makes the MPI calls that EZTrace counted" {
	need_lammps
	mpi 4 trace-run -o run -- lmp -in "$MELT" -log none -screen none
	trace-fold --places none run | awk -F'\t' '/^prof/ {
		sub(/.*rank=/, "", $2); sub(/\|.*/, "", $5); split($6, calls, /[= ]/); print $2 + 0, $5, calls[2] }' | sort >ours
	grep -x '3 MPI_Send 2034' ours
	need_data otf2
	awk '$2 ~ /^MPI_/ { print $1, $2, $3 }' "$DATA/otf2/eztrace-lammps-melt/expected.tsv" | sort | diff - ours
}

@test "hpcc still passes its own checks" {
	need_open_mpi "Debian's hpcc"
	need hpcc
	plain_build_only 'do not reach the probe'
	sed -E 's/^1000( +Ns)/200\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt 2>/dev/null || : >hpccinf.txt
	mpi 4 trace-run -o run -- hpcc
	grep -x Success=1 hpccoutf.txt
	run -1 grep FAILED hpccoutf.txt
	calls run | grep ^MPI_Alltoall
	deadlock-report run
}

@test "the demo names the slow function, the hang and the crash on its last screen" {
	need_ptrace
	try "$ROOT/test/demo.sh $BUILD | tail -n 24"
	has "$output" 'chemistry on rank 2 made the others wait'
	has "$output" "with tag 2 on MPI_COMM_WORLD at $(line_of flow.c MPI_Recv)"
	has "$output" "chemistry at $(line_of flow.c '+= *rate')"
}
