load common

threshold_run() {
	records <<-'EOF'
		span  rank=0/thread=0  0  1000000000  all_ranks_region||region
		span  rank=1/thread=0  0  1000100000  all_ranks_region||region
		span  rank=1/thread=0  1000100000  1500000  rank_1_region||region
	EOF
}

@test "a row that matters on one rank stays; --by avg drops it" {
	try 'threshold_run | thresh-report'
	grep -E '[0-9.e]+ sec [0-9.]+% [0-9.]+% 0.[0-9]+% 100.0% 0.00e\+00 1 all_ranks_region \[region\]' <<<"$output"
	grep -E '[0-9.e]+ sec [0-9.]+% [0-9.]+% [1-9][0-9.]+% 100.0% 0.00e\+00 1 rank_1_region \[region\]' <<<"$output"
	try 'threshold_run | thresh-report --by avg'
	lacks "$output" rank_1_region
	try 'threshold_run | thresh-report --threshold 0.2'
	lacks "$output" rank_1_region
}

@test "the whole report" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  10000000000  -  size=4 host=n0
		proc  rank=1  0  10000000000  -  size=4 host=n1 state=killed
		prof  rank=0-1/thread=0  -  1000000000  solve||region  calls=1
		prof  rank=0/thread=0  -  2000000000  solve||region;f||for  calls=10
		prof  rank=1/thread=0  -  6000000000  solve||region;f||for  calls=30
		prof  rank=1/thread=0  -  1000000000  solve||region;MPI_Wait|a.c:7|mpi  calls=2 open=1
		prof  rank=0-1/thread=0  -  500000000  f||for  calls=1
		peak  rank=0  -  1024  -  space=Host
		peak  rank=1  -  4096  -  space=Host
		peak  rank=0  -  1024  y  space=Host
		peak  rank=1  -  3072  solve||region;x  space=Host
		peak  rank=0  -  2048000  -  space=process
		peak  rank=1  -  1024000  -  space=process
	EOF
	try "thresh-report in.rp | grep -vE '^(<|=|$)'"
	output_is <<-'EOF'
		TOTAL TIME: 10 seconds
		TOP-DOWN TIME TREE:
		|-> 5.50e+00 sec 55.0% 72.7% 45.5% 18.2% 5.45e+00 1 solve [region]
		|   |-> 4.00e+00 sec 40.0% 100.0% 50.0% ------ 30 f [for]
		|   |-> 5.00e-01 sec 5.0% 0.0% 100.0% ------ 2 MPI_Wait at a.c:7 [mpi]
		|-> 5.00e-01 sec 5.0% 100.0% 0.0% ------ 1 f [for]
		BOTTOM-UP TIME TREE:
		|-> 4.50e+00 sec 45.0% 100.0% 44.4% ------ 31 f [for]
		|   |-> 4.00e+00 sec 40.0% 100.0% 50.0% 0.0% 0.00e+00 30 solve [region]
		|-> 1.00e+00 sec 10.0% 0.0% 0.0% 0.0% 0.00e+00 1 solve [region]
		|-> 5.00e-01 sec 5.0% 0.0% 100.0% ------ 2 MPI_Wait at a.c:7 [mpi]
		    |-> 5.00e-01 sec 5.0% 0.0% 100.0% 0.0% 0.00e+00 2 solve [region]
		KOKKOS HOST SPACE:
		MAX MEMORY ALLOCATED: 4.0 kB
		MPI RANK WITH MAX MEMORY: 1
		ALLOCATIONS AT TIME OF HIGH WATER MARK:
		  75.0% solve/x
		Host process high water mark memory consumption: 2000 kB
		  Max: 2000, Min: 1000, Ave: 1500 kB
		TIME LOST TO IMBALANCE:
		  2.50e+00 sec lost, max 6.50e+00 sec on rank 0, 2 of 2 ranks: (outside MPI and regions)
		  2.00e+00 sec lost, max 6.00e+00 sec on rank 1, 2 of 2 ranks: solve/f
		  5.00e-01 sec lost, max 1.00e+00 sec on rank 1, 1 of 2 ranks: solve/MPI_Wait at a.c:7
		UNFINISHED (still open when the run ended; counted until then):
		  solve/MPI_Wait at a.c:7
		    on rank [1]
		KILLED: rank [1] on n1
		MISSING (no records, so in none of these figures): ranks [2-3]
		SUMMARY (average per rank):
		 95.0%   9.50 s  outside MPI (least 9.00 s on rank 1, most 10.0 s on rank 0)
		  5.0%   500 ms  MPI
		To see which functions take the time outside MPI, use trace-run --sample.
	EOF
	try "thresh-report --flat in.rp | grep -F -- '->' | cut -d' ' -f2 | xargs"
	[ "$output" = '4.50e+00 1.00e+00 5.00e-01' ]
	try "thresh-report --depth 1 in.rp"
	lacks "$output" '   |->'
	try "thresh-report --metric calls in.rp"
	has "$output" '|-> 2.00e+01 calls'
}

@test "run time is the longest thread's, while shares refer to all of a rank's threads" {
	try "records 'prof  rank=0/thread=0  -  3000000000  a' 'prof  rank=0/thread=1  -  1000000000  b' | thresh-report --threshold 30"
	has "$output" 'TOTAL TIME: 3 seconds'
	has "$output" '1.00e+00 sec 25.0%'
}

@test "without ranks, each node counts as one" {
	try "records 'prof  node=?:7/thread=0  -  3000000000  a' 'prof  node=?:9/thread=0  -  1000000000  a' | thresh-report"
	has "$output" '2.00e+00 sec 100.0% 0.0% 50.0%'
}

@test "JSON has the peer's keys and keeps any name" {
	records 'prof  rank=0  -  5  a"\x5c\x09é||region' 'prof  rank=0  -  5  a"\x5c\x09é||region;f||for  calls=3' >in.rp
	try "thresh-report --json in.rp | jq -c '.\"space-time-stack-data\" as [\$a, \$b] | [\$a.name, \$a.remainder, \$b.remainder, \$b.\"number-of-calls\", \$b.\"parent-id\" == \$a.id]'"
	[ "$output" = '["a\"\\\té",50,"N/A",3,true]' ]
}

@test "a slowest rank that the input does not name stays unknown" {
	records 'stat  rank=0-3  -  8000000000  -  max=5000000000' 'stat  rank=0-3  -  8000000000  a  max=5000000000' >in.rp
	try 'thresh-report in.rp'
	has "$output" 'max 5.00e+00 sec on rank ?, 4 of 4 ranks: a'
	try 'thresh-report --json in.rp'
	has "$output" '"slowest-rank" : null'
	try 'trace-fold --ranks in.rp'
	lacks "$output" maxrank
	try 'trace-plot page in.rp'
	has "$output" '150% above the average'
	has "$output" '<td>?</td>'
	lacks "$output" 'rank 0'
	sed 's/8000/9000/; s/max=5/max=6/' in.rp >new.rp
	try -1 'trace-diff in.rp new.rp'
	lacks "$output" 'rank 0'
}

@test "rows of one cost are in order of their names, however long" {
	try "records 'prof  rank=0  -  1  a_name_of_sixteen_b' 'prof  rank=0  -  1  a_name_of_sixteen_a' 'prof  rank=0  -  1  é' 'prof  rank=0  -  1  a|x|mpi' 'prof  rank=0  -  1  a_' |
		thresh-report --flat | awk '/^.->/ { printf \"%s \", \$(/mpi/ ? NF - 3 : NF - 1) }'"
	[ "$output" = 'a a_ a_name_of_sixteen_a a_name_of_sixteen_b é ' ]
}

@test "a report without its records fails and says what it saw" {
	try -2 "records 'stack  rank=0  -  -  a' | thresh-report"
	says 'the input has 1 stack records'
	try -2 "records 'prof  rank=0  -  1  a  metric=flops' | thresh-report --metric time"
	says 'try --metric with one of: flops'
	try -2 'threshold_run | stack-merge'
	says 'the input has 3 span records; --at'
}
