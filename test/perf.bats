load common

# Its stdin, with a tab for each > that starts a line, and 16 columns for the address after it.
script() {
	awk '/^>/ { address = substr($1, 2); sub(/^[^ ]* /, ""); $0 = sprintf("\t%16s %s", address, $0) } 1'
}

two_events() {
	script <<-'EOF'
		# ========
		# captured on    : today
		my work 1 41/43 [002] 7.000001:     250000 task-clock:u: 
		>12e2 std::map<int, std::pair<a, b> >::operator[]+0x1a (/opt/my app (2)/lib.so)
		>1228 (anonymous namespace)::f(int, char (*) [3]) const+0x2a (inlined)
		>d44a3 [unknown] (/usr/lib/libstdc++.so.6 (deleted))
		>7f157caf3217 [unknown] ([unknown])

		app 41/41 [000] 7.000002003:     500000 cpu-clock:u: 
		>1a main+0x1 (/app)

		app 41/41 [000] 7.000003:          9 cycles:u: 
		>1a main+0x1 (/app)

		app 41/41 [000] 7.000004: PERF_RECORD_EXIT(41:41):(1:1)
		app 50/50 [001] 7.000005: sched:sched_switch: prev_comm=app prev_pid=50 ==> next_pid=0
		>ffffffff823e9b3e operator|;x+0xbae ([kernel.kallsyms])
		>1a main+0x1 (/app)

	EOF
}

@test "perf's samples keep their names and periods, and events stay apart" {
	two_events >perf.txt
	try 'trace-cat perf.txt'
	says_nothing
	framed <<-'EOF' | output_is
		label  rank=0:41/thread=1:43  -  -  my work 1  -
		sample  rank=0:41/thread=1:43  7000001000  250000  ??|@217;??|libstdc++.so.6+0xd44a3;(anonymous namespace)::f(int, char (*) [3]) const;std::map<int, std::pair<a, b> >::operator[]  metric=task-clock:u unit=ns
		label  rank=0:41/thread=0:41  -  -  app  -
		sample  rank=0:41/thread=0:41  7000002003  500000  main  event=cpu-clock:u
		sample  rank=0:41/thread=0:41  7000003000  9  main  metric=cycles:u
		label  rank=1:50/thread=0:50  -  -  app  -
		sample  rank=1:50/thread=0:50  7000005000  1  main;operator\x7c\x3bx  metric=sched:sched_switch
	EOF
	{ printf '\357\273\277' && sed 's/$/\r/' perf.txt | head -n -1; } | gzip | trace-cat | output_is
	expand perf.txt | trace-cat | output_is
	tr '\n' '\r' <perf.txt | trace-cat | output_is
	cp perf.txt perf.7.txt
	[ "$(trace-cat perf.%r.txt | grep -c '^sample	rank=7/')" = 4 ]
	try -2 'thresh-report perf.txt'
	says 'looks like output of perf script; read it with trace-cat'
}

@test "perf's other choices of fields" {
	while IFS='~' read -r text expected; do
		try "printf '$text\n\n' | trace-cat | grep -v '^[#l]'"
		records "$expected" | output_is
	done <<-'EOF'
		  fourteen chars 12 1.000000: 5 cpu-clock: 401136 main+0x1 (/a)~sample  rank=0/thread=0:12  1000000000  5  main  event=cpu-clock
		a 12 1.000000: 401136 main (/a)~sample  rank=0/thread=0:12  1000000000  1  main  metric=samples
		a 12 1.000000: cpu-clock: \n\t              1a f(int)~sample  rank=0/thread=0:12  1000000000  1  f(int)  metric=cpu-clock unit=samples
		a 12/13 \n\t              1a f\n  /src/f.c:3\n\t              1b g\n  a[1b]~prof  rank=0:12/thread=1:13  -  1  g;f|f.c:3  metric=samples
		Pool: 7 11 1.001000: 5 cpu-clock: \n\t1a f (/a)~sample  rank=0/thread=0:11  1001000000  5  f  event=cpu-clock
		app 100 cycles:\n401010 solve (/a)\n401020 main (/a)~prof  rank=0/thread=0:100  -  1  main;solve  metric=cycles
		a 7 [001] U     2026-01-02 03:04:05.000006  1.000000: 5 cycles:                0           401136 f (/a)~sample  rank=0/thread=0:7  1000000000  5  f  metric=cycles
		a 7 1.000000: 5 cycles: \n\t1 sched_yield (/c)\n\t2 PMPI_Send (/m)\n\t3 mpi_send_ (/m)\n\t4 main (/a)~sample  rank=0/thread=0:7  1000000000  5  main;MPI_Send||mpi  metric=cycles
		:-1 -1/-1 [003] 2.000000: 7 cycles: ~sample  rank=0/thread=0  2000000000  7  ??  metric=cycles
	EOF
}

@test "perf text that is cut short or spoilt does not end well" {
	two_events >perf.txt
	for lost in 8 22 45; do
		try -2 "head -c -$lost perf.txt | trace-cat"
		says 'the last sample is cut short'
	done
	try -2 '{ cat perf.txt; sed -n 3,5p perf.txt; } | trace-cat'
	says 'the last sample is cut short'
	sed -i '5s/1228/12g8/' perf.txt
	try -2 'trace-cat perf.txt'
	says 'perf.txt:5: the frame is not'
	try 'trace-cat --skip-bad perf.txt | grep -c ^sample'
	[ "$output" = 3 ]
}

@test "the totals of a real recording are perf's own" {
	need perf
	perf record -q -g -e cpu-clock:u -e page-faults:u -- awk 'BEGIN { while (i++ < 3e6) a[i % 50000] }' 2>/dev/null ||
		skip 'perf may not record here'
	perf script -F period,event | awk '{ sum[$2] += $1 } END { for (event in sum) printf "%s %.0f\n", event, sum[event] }' | sort >expected
	[ "$(wc -l <expected)" = 2 ]
	for fields in '' '-F +pid --ns --header' -G '--show-mmap-events --show-task-events'; do
		# shellcheck disable=SC2086
		perf script $fields | trace-cat | awk -F'\t' '$1 == "sample" { sub(/.*=/, "", $6); sum[$6] += $4 }
			END { for (event in sum) printf "%s: %.0f\n", event, sum[event] }' | sort | diff - expected
	done
	perf record -qN -o flat.data -d --sample-cpu -e cpu-clock:u -- awk 'BEGIN { while (i++ < 1e5) a[i % 50000] }'
	perf record -qN -o deep.data -g -e cpu-clock:u -- awk 'BEGIN { while (i++ < 1e5) a[i % 50000] }'
	for data in flat.data deep.data; do
		perf script --no-inline -i $data | trace-cat | grep -v '^[#l]' | cut -f 4,5 >expected
		for fields in +misc +insn,+insnlen -comm period,ip,sym,dso {comm,tid,'pid,tid',event,time},period,ip,sym,dso; do
			perf script --no-inline -i $data -F "$fields" | trace-cat | grep -v '^[#l]' | cut -f 4,5 | same expected - || fail "$data $fields"
		done
		for fields in {,'comm,','tid,'}ip,sym,dso; do
			perf script --no-inline -i $data -F "$fields" | trace-cat | grep -v '^[#l]' | cut -f 5 | same <(cut -f 2 expected) - || fail "$data $fields"
		done
	done
	try -2 'trace-cat perf.data'
	says 'pipe perf script -i FILE into trace-cat'
}
