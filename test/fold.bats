load common

@test "spans become own costs; a dropped span gives its time to its parent" {
	records >in.rp <<-'EOF'
		span  rank=0/thread=0  1  3  a;b;c  bytes=8
		span  rank=0/thread=0  5  4  a;b;c  bytes=8
		span  rank=0/thread=0  0  10  a  open=1
		span  rank=1/thread=0  0  2  a  -
		span  rank=1/thread=0  0  6  a;b  -
		future  rank=1  -  -  x  k=v
	EOF
	try 'trace-fold in.rp'
	framed <<-'EOF' | output_is
		future  rank=1  -  -  x  k=v
		prof  rank=0/thread=0  -  3  a  calls=1 open=1
		prof  rank=0/thread=0  -  7  a;b;c  calls=2 bytes=16
		prof  rank=1/thread=0  -  0  a  calls=1
		prof  rank=1/thread=0  -  6  a;b  calls=1
	EOF
}

@test "a sample without a value lasts until the next, and needs order" {
	records 'sample  rank=0  10  -  a|x.c:1' 'sample  rank=0  15  -  -' 'sample  rank=0  40  -  a|x.c:2' 'sample  rank=0  42  -  b' >in.rp
	try 'trace-fold in.rp'
	framed 'prof  rank=0  -  7  a  -' 'prof  rank=0  -  0  b  -' | output_is
	try -2 'tac in.rp | trace-fold'
	says 'stdin:2: '
	says trace-sort
}

@test "two kinds in one metric are trouble, and two pids a warning" {
	try -2 "records 'span  rank=0  0  1  a' 'prof  rank=0  -  1  a  metric=flops' 'sample  rank=0  0  1  a' | trace-fold"
	says 'stdin:3: rank=0 has both span and sample records'
	says 'trace-select --kind'
	try "records 'proc  rank=0  0  1  -  pid=1' 'proc  rank=0  0  1  -  pid=2' | trace-fold"
	says 'two pids for rank [0]'
}

@test "a record of a rank set holds for each member, without being expanded" {
	records 'prof  rank=0-1999999999/thread=0  -  9000000000000000000  a' 'prof  rank=7/thread=0  -  1  a' >in.rp
	try 'trace-fold --ranks in.rp | grep tree=down | tail -n 1'
	records 'stat  rank=0-1999999999  -  18000000000000000000000000001  a  max=9000000000000000001 maxrank=7 min=9000000000000000000 selfmax=9000000000000000001 tree=down' | output_is
	try -2 'cat in.rp in.rp | trace-fold'
	says 'must fit 64 bits'
}

@test "merging partial reductions equals reducing everything, and so do the reports" {
	for seed in {1..12}; do
		random-records "$seed" $((seed * 40)) costs >in.rp
		trace-fold --ranks in.rp >whole.rp
		for part in '[036]' '[14]' '[257]'; do
			grep -E "	rank=${part}[/	]" in.rp | tac | trace-fold --ranks >"part$part.rp"
		done
		trace-fold --ranks 'part[257].rp' 'part[036].rp' | trace-fold --ranks - 'part[14].rp' | diff whole.rp -
		trace-fold in.rp | trace-fold --ranks | diff whole.rp -
		same <(thresh-report in.rp) <(thresh-report whole.rp)
	done
}

@test "maxima are never added" {
	records 'prof  rank=0  -  1  a|x.c:1' 'prof  rank=0  -  2  a|x.c:2' | trace-fold --ranks --places all >stats.rp
	try -2 'trace-fold --ranks --places none stats.rp'
	says 'rank 0 is in two stat records of the path a'
	try -2 'thresh-report --places all stats.rp stats.rp'
	says 'maxima cannot be added'
}

@test "sums beyond 64 bits are exact, of amounts and of counts" {
	for _ in {1..5}; do
		records 'prof  rank=0  -  9000000000000000000  a  calls=1' 'prof  rank=0  -  1  b  calls=9000000000000000000 bytes=9000000000000000001'
	done >in.rp
	try 'trace-fold --ranks in.rp'
	has "$output" $'\t45000000000000000000\ta\t'
	has "$output" 'calls=45000000000000000000 bytes=45000000000000000005'
}

@test "a process that is read twice gets a warning from every tool, and trace-diff refuses it" {
	mkdir run
	framed 'proc  node=?:7/rank=0:41  5  -  -  size=1 pid=41' \
		'span  node=?:7/rank=0:41/thread=0  5  90  solve  -' \
		'proc  node=?:7/rank=0:41  5  100  -  size=1 pid=41 state=exited' >run/rank-0.rp
	cp -r run base
	for tool in "${READERS[@]}"; do
		try "$tool run"
		# shellcheck disable=SC2154
		lacks "$stderr" twice
	done
	for copy in 'gzip -k run/rank-0.rp' 'idtuple-normalize base >run/copy.rp' 'trace-fold base >run/copy.rp'; do
		eval "$copy"
		try -2 'trace-diff base run'
		says 'rank 0 was already read from run/'
		for tool in "${READERS[@]}"; do
			# shellcheck disable=SC2086
			run --separate-stderr $tool run
			says 'so it counts twice'
		done
		rm -f run/*.gz run/copy.rp
	done
}

@test "the only metric takes the place of time in every report, unless time was asked for" {
	framed 'prof  rank=0  -  70  main;solve  metric=cycles' 'proc  rank=0  0  5  -  size=1' >in.rp
	for tool in thresh-report 'trace-plot flame' 'trace-plot page' 'trace-export --to folded' 'trace-diff in.rp'; do
		try "$tool in.rp"
		says 'using its only metric, cycles'
	done
	same <(thresh-report in.rp) <(thresh-report --metric cycles in.rp)
	same <(trace-fold --ranks in.rp | thresh-report) <(thresh-report --metric cycles in.rp)
	sed s/70/140/ in.rp >slow.rp
	try -1 'trace-diff in.rp slow.rp'
	records 'prof  rank=0  -  70  main;solve  metric=faults' >other.rp
	try -2 'trace-diff in.rp other.rp'
	try -2 'thresh-report --metric time other.rp'
	try -2 'grep -h ^prof in.rp other.rp | thresh-report'
	says 'cycles, faults'
}

@test "spans that overlap get a warning that names the line" {
	try "records 'span  rank=0  0  10  a' 'span  rank=1  5  10  b' 'span  rank=0  2  3  a;c' 'span  rank=0  10  1  b' | thresh-report"
	says_nothing
	for second in '5  10  b' '5  10  a;b'; do
		try "records 'span  rank=0  0  10  a' 'span  rank=0  $second' | thresh-report"
		says 'stdin:2: spans of one thread overlap'
	done
}

@test "an unfinished path keeps its ranks through a reduction" {
	records 'span  rank=0  0  1000  solve' 'span  rank=1  0  900  solve  open=1' 'span  rank=2  0  900  solve' >in.rp
	for reduce in cat 'trace-fold --ranks'; do
		try "$reduce in.rp | thresh-report"
		has "$output" $'  solve\n    on rank [1]'
	done
}

@test "counted samples may stand among spans, and only divide the time between them" {
	records 'sample  rank=0  1  30  main;force  samples=1' 'span  rank=0  31  10  main;MPI_Send||mpi' >in.rp
	try 'trace-fold in.rp'
	framed 'prof  rank=0  -  10  main;MPI_Send||mpi  calls=1' 'prof  rank=0  -  30  main;force  samples=1' | output_is
	trace-stat --check in.rp
	try -2 "sed 's/samples=1/-/' in.rp | trace-fold"
	try -1 "sed 's/samples=1/-/' in.rp | trace-stat --check"
}

@test "a long trace adds up to the sums of awk, on any number of cores" {
	make-trace 150000 3 2 | sed '1000~1000s/\t-$/\tbytes=5000000000/' >in.rp
	awk -F'\t' '$1 == "span" { key = $2 "\t" $5; calls[key]++; sum[key] += $4; bytes[key] += substr($6, 7)
		if (sub(/;[^;]*$/, "", key)) sum[key] -= $4 }
		END { for (key in calls) printf "%s\t%.0f\tcalls=%d bytes=%.0f\n", key, sum[key], calls[key], bytes[key] }' in.rp |
		sed 's/ bytes=0$//' | sort >expected
	for threads in 1 3; do
		trace-fold --threads $threads in.rp | awk -F'\t' -v OFS='\t' '$1 == "prof" { print $2, $5, $4, $6 }' | sort | same expected -
	done
}
