# Folded stacks and space-time-stack's reports.
load common

@test "folded stacks are counts, or time with --unit" {
	printf '\357\273\277# py-spy\r\nmain (a.py:3);f(int, char) 12\r\n\r\n[unknown];a|b;step 2 [region]\t3\r\nmain 2' | gzip >stacks
	try 'trace-cat stacks'
	framed <<-'EOF' | output_is
		prof  rank=0/thread=0  -  12  main|a.py:3;f(int, char)  metric=samples
		prof  rank=0/thread=0  -  3  ??;a\x7cb;step 2||region  metric=samples
		prof  rank=0/thread=0  -  2  main  metric=samples
	EOF
	zcat stacks | tr -d '\n' | tail -c +13 | trace-cat | output_is
	try "echo 'a;b 1.5' | trace-cat --unit 10ms --rank 4"
	framed 'prof  rank=4/thread=0  -  15000000  a;b  -' | output_is
	try -2 "printf 'a;b 1\na;c\n' | trace-cat"
	says 'stdin:2: the line does not end in a non-negative count'
	try -2 'trace-fold stacks'
	says 'looks like folded stacks; read it with trace-cat'
}

@test "other text is not taken for folded stacks" {
	for text in 'span rank=0 1 2' 'Step 10\nall done' 'total: 12 of 14 kB'; do
		try -2 "printf '$text\n' | trace-cat"
		if [[ $text = span* ]]; then says 'stdin:1: not a record'; else says 'the format is unknown'; fi
	done
}

report() {
	cat <<-'EOF'
		Step 10

		BEGIN KOKKOS PROFILING REPORT:
		TOTAL TIME: 12 seconds
		TOP-DOWN TIME TREE:
		<average time> <percent of total time> <percent time in Kokkos> <percent MPI imbalance> <remainder> <kernels per second> <number of calls> <name> [type]
		=================== 
		|-> 8.00e+00 sec 80.0% 50.0% 25.0% 50.0% 1.00e+00 2 solve 1 [region]
		    |-> 4.00e+00 sec 40.0% 100.0% 50.0% ------ 8 init [x] [for]

		BOTTOM-UP TIME TREE:
		|-> 1.20e+01 sec 40.0% 100.0% 0.0% ------ 8 init [x] [for]

		KOKKOS HOST SPACE:
		MAX MEMORY ALLOCATED: 2.0 kB
		MPI RANK WITH MAX MEMORY: 1
		ALLOCATIONS AT TIME OF HIGH WATER MARK:
		  50.0% solve 1/x

		END KOKKOS PROFILING REPORT.
	EOF
}

@test "a space-time-stack report becomes the stats of its ranks" {
	try 'report | trace-cat | grep -v tree=up'
	says_nothing
	framed <<-'EOF' | output_is
		stat  rank=0-2  -  30000000000  -  max=12000000000 selfmax=2400000000 tree=down
		stat  rank=0-2  -  24000000000  solve 1||region  max=10000000000 selfmax=5000000000 calls=2 tree=down
		stat  rank=0-2  -  12000000000  solve 1||region;init [x]||for  max=6000000000 selfmax=6000000000 calls=8 tree=down
		peak  rank=1  -  2048  -  space=Host
		peak  rank=1  -  1024  solve 1;x  space=Host
	EOF
	report | sed 's/^/[1,0]<stdout>:/; s/$/\r/' | gzip | trace-cat | grep -v tree=up | output_is
	report | trace-cat --size 64 | grep 'rank=0-63	-	640000000000	-'
	try -2 'report | first -n 9 | trace-cat'
	says 'incomplete input: the report has no END line'
	try -2 '{ report; report; } | trace-cat'
	says 'stdin:23: a second report'
	try -2 'report | sed s/4.00e+00/four/ | trace-cat'
	says 'stdin:9: the row is not'
}

@test "space-time-stack's older columns are read by their headings" {
	while IFS='~' read -r heading row; do
		try "printf '%s\n' 'BEGIN KOKKOS PROFILING REPORT:' 'TOTAL TIME: 10 seconds' 'TOP-DOWN TIME TREE:' \
			'${heading:+$heading }<percent of total time> <percent MPI imbalance> <number of calls> <name> [type]' \
			'|-> ${row:+$row }50.0% 0.0% 10 axpy [for]' 'END KOKKOS PROFILING REPORT.' | trace-cat --size 1 | grep 'axpy.*down'"
		records 'stat  rank=0  -  5000000000  axpy||for  max=5000000000 selfmax=5000000000 calls=10 tree=down' | output_is
	done <<-'EOF'
		<average time>~5.00e+00 sec
		~
	EOF
}

@test "an old report is a baseline" {
	report | trace-cat >base.rp
	report | sed 's/ 4.00e+00/ 6.00e+00/; s/ 8.00e+00 sec 80.0% 50.0% 25.0% 50.0%/ 1.00e+01 sec 83.3% 60.0% 25.0% 40.0%/; s/12 sec/15 sec/; s/1.20e+01 sec 40.0/1.80e+01 sec 50.0/' |
		trace-cat >slower.rp
	try 'trace-diff base.rp base.rp'
	try -1 'trace-diff base.rp slower.rp'
	has "$output" 'init [x]'
}

# Of the top-down rows: the average, the imbalance, the calls and the name.
rows() {
	sed -nE '/^BOTTOM-UP/q; s/^[| ]*\|-> ([^ ]+) sec [^ ]+ [^ ]+ ([^ ]+) (-+|[^ ]+% [^ ]+) /\1 \2 /p' | sort
}

@test "real reports come out of thresh-report as they went in" {
	need_data space-time-stack
	for name in demo-np1 demo-np2 demo-np4 demo-np4-copy-hooks threshold-np2-unfiltered; do
		file=$DATA/space-time-stack/$name.txt
		size=${name#*np}
		try "trace-cat '$file'"
		says_nothing
		has "$output" "stat	rank=0$([ "${size%%-*}" = 1 ] || echo "-$((${size%%-*} - 1))")	"
		same <(rows <"$file") <(thresh-report --threshold 0 <<<"$output" | rows)
	done
}
