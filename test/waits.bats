load common

PATTERNS='halo polling pipeline rendezvous master-worker allreduce iallreduce rooted finalize'

# job RANKS END...: a trace from lines of "RANK START END NAME [ATTRS]" on stdin, in milliseconds.
job() {
	awk -v ends="$*" 'BEGIN {
		print "#rankpipe 1 begin"
		ranks = split(ends, end, " ") - 1
		for (r = 0; r < ranks; r++)
			printf "proc\trank=%d\t0\t%.0f\t-\tsize=%d state=finalized\n", r, end[r + 2] * 1e6, end[1]
	}
	{
		attrs = $5 ? $5 : "-"
		for (i = 6; i <= NF; i++) attrs = attrs " " $i
		printf "span\trank=%d/thread=0\t%.0f\t%.0f\t%s||%s\t%s\n", $1, $2 * 1e6, ($3 - $2) * 1e6, $4,
			$4 ~ /^MPI_/ ? "mpi" : "region", attrs
	}
	END { print "#rankpipe 1 end" }'
}

# Rank 0 holds up rank 1, and that one holds up rank 2.
chain() {
	job 3 101 101 101 <<-EOF
		0 0 20 solve
		0 20 80 write_output
		0 80 81 MPI_Send peer=1 tag=0 bytes=800 comm=0 send=1
		0 81 101 solve
		1 0 20 solve
		1 20 81 MPI_Recv peer=0 tag=0 bytes=800 comm=0 recv=1
		1 81 82 MPI_Send peer=2 tag=0 bytes=8 comm=0 send=1
		1 82 101 solve
		2 0 20 solve
		2 20 82 MPI_Recv peer=1 tag=0 bytes=8 comm=0 recv=1
		2 82 101 solve
	EOF
}

# is JQ-CONDITION [JQ-OPTION...]: of the JSON on stdin.
is() {
	local json
	json=$(cat)
	jq -e "${@:2}" "def near(\$to; \$share): (. - \$to | fabs) <= \$share * \$to; $1" <<<"$json" >/dev/null || fail "not $1" "${*:2}" "$json"
}

# finds PATTERN SEED WORD...: the planted cause comes first, with its cost, and all waiting is accounted for.
finds() {
	local name ranks seconds saved
	delayed-job "$@" >job.rp
	read -r _ name ranks seconds saved < <(tail -n 1 job.rp)
	# shellcheck disable=SC2016
	wait-report --json job.rp | is '(.causes[0] | (.path | test("^main;" + $name)) and .ranks == $ranks and
			(.seconds | near($seconds; 0.05)) and (.saved_if_removed | near($saved; 0.15))) and
		(.waiting.seconds as $all | [.causes[].seconds, .waiting.small_causes, .waiting.idle_ranks] | add | near($all; 0.001))' \
		--arg name "$name" --arg ranks "$ranks" --argjson seconds "$seconds" --argjson saved "$saved" --arg job "$*"
}

@test "the report follows a chain of waits back to its start" {
	try 'chain | wait-report'
	output_is <<-'EOF'
		EFFICIENCY (3 ranks, 101 ms):
		 59% Parallel efficiency        On average, 59.3 ms is work and 41.7 ms is MPI.
		 59%  Load balance              Rank 0 works 40.7 ms more than the average.
		 99%  Communication efficiency  Even the busiest rank spends 1.00 ms in MPI.
		100%   Serialisation            Waiting for each other in turn costs 0 s.
		 99%   Transfer                 MPI's own work and the network cost 1.00 ms.

		CAUSES (121 ms of waiting summed over ranks, 40% of all time):
		 1. write_output on rank 0 made the others wait 120 ms, 40% of all time.
		Smaller causes add up to 1.00 ms, and 0 s has no known cause.
		Ranks waited for late senders (100%).

		CRITICAL PATH (the work that sets the length of the run):
		 59%  60.0 ms  write_output on rank 0
		 40%  40.0 ms  solve on rank 0
		  1%  1.00 ms  everything else
		Cause 1: Balancing it would save 40.0 ms (40%), removing it 60.0 ms (59%).

		TRAFFIC (808 B in 2 messages, without collectives):
		 99%    800 B  rank 0 to rank 1, 1 message
		  1%      8 B  rank 1 to rank 2, 1 message
		2 ranks each send to 1 rank.
		Messages by size: 1 up to 64 B, 1 up to 1 KiB.
	EOF
	says_nothing
}

@test "each kind of waiting is found, with its exact length" {
	while IFS=: read -r kind early late; do
		printf '%s\n' '0 0 10 solve' '1 0 50 solve' "0 10 ${early//,/$'\n'0 }" "1 50 ${late//,/$'\n'1 }" | job 2 52 52 >in.rp
		wait-report --json in.rp | is ".waiting.$kind == 0.04 and .waiting.seconds == 0.04 and
			(.causes | map([.path, .ranks, .seconds])) == [[\"solve||region\", \"1\", 0.04]]"
	done <<-'EOF'
		late_sender:52 MPI_Recv peer=1 tag=0 comm=0 recv=1:52 MPI_Send peer=0 tag=0 comm=0 send=1
		late_sender:51 MPI_Probe,51 52 MPI_Recv peer=1 tag=0 comm=0 recv=1:52 MPI_Send peer=0 tag=0 comm=0 send=1
		late_sender:30 MPI_Test,30 52 MPI_Test peer=1 tag=0 comm=0 recv=1:52 MPI_Isend peer=0 tag=0 comm=0 send=1
		late_receiver:52 MPI_Ssend peer=1 tag=0 comm=0 send=1:52 MPI_Recv peer=0 tag=0 comm=0 recv=1
		late_receiver:10 MPI_Isend peer=1 tag=0 comm=0 send=1,10 52 MPI_Wait:50 MPI_Irecv peer=0 tag=0 comm=0,50 52 MPI_Wait peer=0 tag=0 comm=0 recv=1
		collective:52 MPI_Barrier comm=0 seq=1:52 MPI_Barrier comm=0 seq=1
		collective:52 MPI_Reduce comm=0 root=0 bytes=8 seq=1:52 MPI_Reduce comm=0 root=0 bytes=8 seq=1
		collective:10 MPI_Ibarrier comm=0 seq=1,10 52 MPI_Wait:50 MPI_Ibarrier comm=0 seq=1,50 52 MPI_Wait
		late_root:52 MPI_Bcast comm=0 root=1 bytes=8 seq=1:52 MPI_Bcast comm=0 root=1 bytes=8 seq=1
		finalize:52 MPI_Finalize:52 MPI_Finalize
	EOF
}

@test "property: a planted delay comes first, and its cost is within 5%" {
	seed=0
	for pattern in $PATTERNS; do
		for words in '' 'once ranks=5' 'ranks=24 steps=100'; do
			# shellcheck disable=SC2086
			finds "$pattern" $((++seed)) $words
		done
	done
}

@test "property: so it does when it moves among the ranks, is only sampled, or clocks differ" {
	seed=100
	for pattern in halo polling allreduce rooted; do
		finds $pattern $((++seed)) rotate
		finds $pattern $((++seed)) skew
		finds $pattern $((++seed)) sampled steps=400
	done
	finds pipeline $((++seed)) sampled steps=400
	finds master-worker $((++seed)) skew
	finds halo $((++seed)) sampled rotate steps=1000
}

@test "a large trace, of which only some waits are compared, gives the same answer" {
	finds halo 1 ranks=100 steps=300
	finds pipeline 2 ranks=40 steps=1500
	finds halo 3 ranks=3000 steps=10
}

@test "property: a balanced run names no cause" {
	seed=0
	for pattern in $PATTERNS; do
		for words in '' sampled; do
			has "$(delayed-job "$pattern" $((++seed)) balanced steps=400 $words | wait-report)" 'No cause: '
		done
	done
}

@test "a function with many callers is one cause, and many small functions are not called health" {
	for i in {0..39}; do
		echo "0 $((i * 10)) $((i * 10 + 9)) level$i;smooth"
		echo "0 $((i * 10 + 9)) $((i * 10 + 10)) MPI_Barrier comm=0 seq=$((i + 1))"
		echo "1 $((i * 10)) $((i * 10 + 10)) MPI_Barrier comm=0 seq=$((i + 1))"
	done | job 2 400 400 >in.rp
	has "$(wait-report in.rp)" 'smooth from several callers on rank 0 made the others wait 360 ms'
	has "$(sed 's/;smooth//' in.rp | wait-report)" 'No single cause reaches 5% of all time'
}

@test "the waiting of a master that has no work is shown apart" {
	delayed-job master-worker 1 balanced >in.rp
	has "$(wait-report in.rp)" 'is waiting on rank 0, where there is almost no work to do.'
	has "$(wait-report -r in.rp)" '<idle ranks>'
}

@test "the report does not depend on the order of records, or on the number of threads" {
	delayed-job halo 7 rotate steps=300 >in.rp
	wait-report --json --threads 1 in.rp >expected
	trace-sort in.rp | wait-report --json --threads 4 | cmp - expected
	tac in.rp | wait-report --json | cmp - expected
}

@test "in a real program, every way to wait leads to the slow rank" {
	ways=(halo recv probe test persistent ssend isend bcast reduce iallreduce split finalize)
	mpi 4 trace-run --trace -o run -- "$APPS/delays" 40 3 "${ways[@]}"
	# shellcheck disable=SC2016
	wait-report --json -t 0 run | is '.notes == {} and .waiting.unknown_partner == 0 and
		($ways | split(" ")) - [.causes[] | select(.ranks | test("2|1-3|0-3")) | .path | rtrimstr("||region")] == []' --arg ways "${ways[*]}"
}

@test "samples name the slow function of an unmodified program, and its profile has the same traffic" {
	mpi 4 trace-run --trace --sample -o run -- "$APPS/delays" 150 6 halo
	wait-report --json run | is '.causes[0] | .path == "main;chemistry" and .ranks == "2"'
	mpi 4 trace-run -o profile -- "$APPS/delays" 0 6 halo
	same <(wait-report --matrix run) <(wait-report --matrix profile)
	[ "$(wait-report --matrix profile | grep -c ',6,24$')" = 8 ]
	wait-report --json profile | is '.traced == false and .transfer_efficiency == null and .traffic.sizes == [{upto: 4, messages: 48, bytes: 192}]'
}

@test "a profile gives the efficiencies that need no trace, also once it is reduced" {
	chain | sed 's/MPI_Recv/&|a.c:1/; s/||mpi/|mpi/; s/Send|/&a.c:2|/' >in.rp
	efficiencies='[.parallel_efficiency, .load_balance, .communication_efficiency]'
	expected=$(wait-report --json in.rp | jq -c "$efficiencies")
	for fold in trace-fold 'trace-fold --ranks'; do
		$fold in.rp | wait-report --json | is "$efficiencies == $expected and .causes == [] and .waiting == null"
		has "$($fold in.rp | wait-report)" 'Causes and the critical path need a trace'
	done
	has "$(trace-fold in.rp | grep -v ^traffic | wait-report)" 'does not say who sent to whom'
	try -2 'trace-fold in.rp | wait-report -r'
	says 'needs a trace'
}

@test "-r writes records that the cost tools take as they are" {
	chain | wait-report -r >new.rp
	try 'grep -v critical new.rp'
	framed <<-'EOF' | output_is
		proc  rank=0-2  -  -  -  size=3
		prof  rank=1  -  60000000  MPI_Recv||mpi  metric=wait unit=ns
		prof  rank=2  -  61000000  MPI_Recv||mpi  metric=wait unit=ns
		prof  rank=0  -  120000000  write_output||region  metric=caused unit=ns
		prof  rank=1  -  1000000  MPI_Recv||mpi  metric=caused unit=ns
	EOF
	has "$(thresh-report --metric caused new.rp)" 'on rank 0, 1 of 3 ranks: write_output'
	has "$(trace-plot flame --metric critical new.rp)" write_output
	sed 's/\t12\(.......\)\t/\t2\1\t/' new.rp >base.rp
	try -1 'trace-diff --metric caused base.rp new.rp'
	has "$output" write_output
}

@test "a large job gets its heaviest pairs and its pattern, and --matrix all pairs" {
	delayed-job halo 1 ranks=500 steps=2 >in.rp
	try 'wait-report in.rp'
	has "$output" 'the heaviest of 1000 pairs'
	has "$output" '500 ranks each send to 2 ranks. 100% goes to ranks that are 1 away.'
	[ "$(wc -L <<<"$output")" -le 80 ]
	try 'wait-report --matrix in.rp'
	[[ ${#lines[@]} = 1001 && ${lines[0]} = sender,receiver,messages,bytes && ${lines[2]} = 0,499,2,8192 ]]
	has "$(delayed-job master-worker 1 | wait-report)" '100% goes to or from rank 0.'
}

@test "missing ranks and messages without a partner are named, and their waiting has no known cause" {
	try 'chain | grep -v rank=0 | wait-report'
	has "$output" 'The records of rank 0 are missing'
	has "$output" '1 receive has no matching send, on rank 1.'
	has "$output" 'No cause can be named'
	job 2 52 52 <<<$'0 0 50 MPI_Send peer=1 tag=0 comm=0 send=1\n1 0 52 solve' >in.rp
	wait-report --json in.rp | is '.waiting.no_known_cause == 0.05 and .transfer_efficiency == null and
		.notes.unmatched_sends == {ranks: "0", count: 1}'
	try 'wait-report -r in.rp'
	says '1 send has no matching receive, on rank 0.'
}

@test "clocks that disagree are aligned or refused" {
	has "$(delayed-job halo 1 skew | wait-report)" 'clocks disagreed, and were aligned'
	try -2 'delayed-job pipeline 1 skew | wait-report'
	says 'clocks disagree and cannot be aligned'
	job 2 99 99 >in.rp <<-EOF
		0 0 1 MPI_Barrier comm=0 seq=1
		0 2 3 MPI_Barrier comm=0 seq=2
		0 90 91 MPI_Barrier comm=0 seq=3
		1 0 1 MPI_Barrier comm=0 seq=1
		1 88 89 MPI_Barrier comm=0 seq=2
		1 90 91 MPI_Barrier comm=0 seq=3
	EOF
	try -2 'wait-report in.rp'
	says 'a clock may have jumped'
	try -2 "chain | sed '5s/\t0\t/\t-9223372036854775808\t/; 2s/\t0\t/\t-9223372036854775808\t/' | wait-report"
	says 'clocks disagree'
}

@test "input without MPI, a bad line and a cut stream are trouble" {
	try -2 "job 1 5 <<<'0 0 5 solve' | sed s,finalized,exited, | wait-report"
	says 'no MPI calls'
	try -2 'chain | sed s/send=1/send=x/ | wait-report'
	says 'stdin:7: send=x is neither'
	try -2 'chain | sed -n 1,8p | wait-report'
	says 'incomplete input'
	try -2 'chain | wait-report >/dev/full'
	says 'No space left'
}

@test "control bytes in names never reach the terminal" {
	chain | sed 's/write_output/a\\x1b[2J;b\\x07|\\x1b.c:1/; s/c:1||/c:1|/' >in.rp
	for options in '--places all' '--json --places all'; do
		# shellcheck disable=SC2086
		wait-report $options in.rp >out
		grep -F '[2J' out
		run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f]' out
	done
}

@test "property: random records give a report or an error" {
	for seed in 1 2 3 4 5 6; do
		{ delayed-job halo $seed steps=5 | awk -v seed=$seed 'BEGIN { srand(seed) } rand() > 0.1' && random-records $seed 300; } >in.rp
		reads_or_refuses . wait-report --skip-bad --json in.rp
		[ ! -s out ] || is '.parallel_efficiency | . >= 0 and . <= 1' <out
	done
}

@test "OTF2 archives are read through trace-cat" {
	need_otf2
	need_data otf2
	trace-cat "$DATA"/otf2/scorep-ping-pong/traces.otf2 | wait-report --json | is '.notes == {} and .traffic.messages == 16 and .waiting.late_receiver > 0'
	trace-cat -q "$DATA"/otf2/eztrace-lammps-melt/eztrace_log.otf2 | wait-report --json |
		is '.clocks_aligned and .notes.unmatched_sends.count == 8136 and .transfer_efficiency == null'
}

@test "in LAMMPS with all atoms on one rank, that rank's forces are the cause" {
	need_lammps
	sed 's/^region.*/region box block 0 30 0 10 0 10\nregion atoms block 0 14 0 10 0 10/; s/^create_atoms.*/create_atoms 1 region atoms/; s/^run.*/run 120/' "$MELT" >in.melt
	mpi 2 trace-run --trace --sample -o run -- lmp -in in.melt -log none >/dev/null
	wait-report --json -t 0 run | is '.notes == {} and (first(.causes[] | select(.path | test("PairLJCut::compute$"))) | .ranks == "0")'
}
