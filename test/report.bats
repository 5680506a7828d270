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

# A sampled run of two ranks, in which rank 1 computes longer and rank 0 waits for it.
sampled() {
	local run='main|a.c:9;md::Verlet::run|verlet.cpp:30'
	records <<-EOF
		proc  rank=0-1  0  10000000000  -  size=2 state=finalized sampled=200
		prof  rank=0  -  4000000000  $run;md::PairLJ::compute|pair.cpp:71  samples=800
		prof  rank=1  -  5000000000  $run;md::PairLJ::compute|pair.cpp:71  samples=1000
		prof  rank=1  -  3000000000  $run;md::PairLJ::compute|pair.cpp:75  samples=600
		prof  rank=0  -  3000000000  $run;md::Comm::reverse|comm.cpp:5;MPI_Send|libmd.so+0x10|mpi  calls=30 bytes=3000
		prof  rank=0  -  1500000000  $run;md::Comm::reverse|comm.cpp:5;MPI_Send|libmd.so+0x20|mpi  calls=10 bytes=1000
		prof  rank=1  -  500000000  $run;md::Comm::reverse|comm.cpp:5;MPI_Send|libmd.so+0x10|mpi  calls=30 bytes=3000
		prof  rank=0-1  -  500000000  $run;md::Comm::forward|comm.cpp:9;MPI_Send|libmd.so+0x30|mpi  calls=5 bytes=40
		prof  rank=0-1  -  1000000000  main|a.c:11;dump|a.c:3;fsync||lib;file I/O||io  samples=200
	EOF
}

@test "--table has the summary, the hottest functions, the uneven work and the tree" {
	try 'sampled | thresh-report --table --width 100 | grep .'
	output_is <<-'EOF'
		Run time 10.0 s on 2 ranks, sampled 200 times a second.
		SUMMARY (average per rank):
		 60.0%   6.00 s  computing (least 4.00 s on rank 0, most 8.00 s on rank 1)
		 30.0%   3.00 s  MPI
		 10.0%   1.00 s  file I/O
		  0.0%        0  other waiting
		HOTTEST FUNCTIONS (without what they call):
		share  average  maximum  slowest  calls  bytes  caller > function
		60.0%   6.00 s   8.00 s   rank 1                Verlet::run > PairLJ::compute
		25.0%   2.50 s   4.50 s   rank 0     40    4kB  Comm::reverse > MPI_Send
		10.0%   1.00 s   1.00 s   rank 0                dump > fsync > (file I/O)
		 5.0%   500 ms   500 ms   rank 0      5    40B  Comm::forward > MPI_Send
		IMBALANCE (work that others wait for; lost is maximum less average):
		  lost  average  maximum  slowest  path
		2.00 s   6.00 s   8.00 s   rank 1  main > Verlet::run > PairLJ::compute
		CALL TREE (with what they call):
		 share  average  maximum  slowest  calls  bytes  path
		100.0%   10.0 s   10.0 s   rank 0                main
		 90.0%   9.00 s   9.00 s   rank 0                  Verlet::run
		 60.0%   6.00 s   8.00 s   rank 1                    PairLJ::compute
		 25.0%   2.50 s   4.50 s   rank 0     40    4kB      Comm::reverse > MPI_Send
		  5.0%   500 ms   500 ms   rank 0      5    40B      Comm::forward > MPI_Send
		 10.0%   1.00 s   1.00 s   rank 0                  dump > fsync > (file I/O)
	EOF
	[ "$(sampled | trace-fold --ranks | thresh-report --table --width 100 | grep .)" = "$output" ]
	try 'sampled | thresh-report --table --places all --flat'
	has "$output" 'HOTTEST LINES'
	has "$output" 'rank 1                Verlet::run > PairLJ::compute at pair.cpp:75'
	has "$output" 'MPI_Send at libmd.so+0x20'
	has "$output" 'dump at a.c:3 > fsync > (file I/O)'
	lacks "$output" 'CALL TREE'
}

@test "--table fits the terminal, whatever the names" {
	local name='void ns::Solver<std::vector<std::map<int, double> >, ns::Policy<ns::A, ns::B> >::step<3>'
	{ sampled && records "prof  rank=1  -  900000000  main;$(printf 'a_caller_with_a_long_name%d;' {1..30})$name  samples=180"; } >in.rp
	for width in 80 100 132; do
		[ "$(COLUMNS=$width thresh-report --table in.rp | grep -E '^ *[0-9.]+(%| m?s) .* rank' | wc -L)" -le "$width" ]
	done
	has "$(thresh-report --table --width 100 in.rp)" ' Solver<vector<map<...> >, Policy<A, B> >::step<3>'
	has "$(thresh-report --table --width 0 in.rp)" "$name"
}

@test "the summary is the same in both layouts, in JSON, and after a reduction" {
	need jq
	try "sampled | trace-fold --ranks | thresh-report --json | jq -c .summary"
	output_is <<-'EOF'
		{"sampled":true,"computing":6,"mpi":3,"file-io":1,"other-waiting":0,"least-computing":4,"least-computing-rank":0,"most-computing":8,"most-computing-rank":1,"done-early":0}
	EOF
	same <(sampled | thresh-report | sed -n '/^SUMMARY/,$p') <(sampled | thresh-report --table | sed -n '/^SUMMARY/,/waiting$/p')
}

@test "code without names goes by its nearest named caller, and the report says how to get names" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  4000000000  -  sampled=200
		prof  rank=0  -  2000000000  main;VecDot;libv.so+0x10;libv.so+0x20;libv.so+0x30  samples=400
		prof  rank=0  -  1000000000  main;VecDot;libv.so+0x10;libv.so+0x20;MPI_Allreduce|libv.so+0x28|mpi  calls=1
	EOF
	try 'thresh-report --table in.rp'
	has "$output" ' VecDot > ... > libv.so+0x30'
	has "$output" ' VecDot > ... > MPI_Allreduce'
	has "$output" '67% of the time outside MPI is in code without names, most of all in libv.so.'
	has "$output" '1.00 s on rank 0 got no samples'
	try 'sampled | thresh-report --table'
	lacks "$output" 'without names'
	lacks "$output" 'no samples'
}

@test "a rank that works on while the others sit in MPI_Finalize is the first loss" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  1100000000  -  size=4 state=finalized
		proc  rank=1-3  0  100000000  -  size=4 state=finalized
		prof  rank=0-3  -  1000000  MPI_Barrier||mpi  calls=1
	EOF
	try 'thresh-report in.rp'
	has "$(grep -m1 'sec lost' <<<"$output")" '7.50e-01 sec lost, max 1.10e+00 sec on rank 0'
	has "$output" 'Rank 0 ends last: the average rank is done 750 ms before, in MPI_Finalize.'
}

@test "every report says what the probe did not see or had no room for" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  900  -  size=3 state=finalized dropped=paths,peers
		proc  rank=1-2  0  900  -  size=3 state=exited unseen=static
		prof  rank=0-2  -  500  work  -
	EOF
	trace-fold --ranks in.rp >reduced.rp
	for report in 'thresh-report in.rp' 'thresh-report --table reduced.rp' 'trace-diff in.rp reduced.rp' 'trace-plot '{flame,page}' in.rp'; do
		try "$report"
		has "$output" 'ranks [1-2], MPI calls were not seen, because the program is linked statically.'
		has "$output" 'rank [0], the probe ran out of room for call paths'
	done
	has "$(thresh-report --json in.rp | tr -d ' \n')" '"unseen-ranks":"1-2","dropped-ranks":"0"'
}
