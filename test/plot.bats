load common

PICTURES=(flame timeline heatmap page)

# The tooltips of an SVG, one a line.
tips() {
	tr '\n' '|' | grep -oP '(?<=<title>)[^<]*' | sed 's/|/; /g'
}

# The texts of an SVG, one a line.
texts() {
	grep -oP '>\K[^<]+(?=</text>)'
}

# box_of TOOLTIP_START: the width and colour of that box of a flame graph.
box_of() {
	tr '\n' ' ' | grep -oP "<title>$1 [^<]*</title><rect [^>]*" | sed -E 's/.*width="([^"]*)".*fill="([^"]*)".*/\1 \2/'
}

sections() {
	grep -oP '(?<=<section id=")\w+' | xargs
}

# The rows of a page's tables, as text.
rows() {
	grep '^<tr><th scope' | sed -E 's/(<[^>]*>)+/ /g; s/^ | $//g'
}

uneven() {
	records <<-'EOF'
		span  rank=0/thread=0  0  4000000  solve||region  -
		span  rank=0/thread=0  0  1000000  solve||region;axpy||for  -
		span  rank=1/thread=0  0  4000000  solve||region  -
		span  rank=1/thread=0  0  3000000  solve||region;axpy||for  -
	EOF
}

@test "flame: each box has its average, maximum and slowest rank, and the colour of its imbalance" {
	uneven | trace-plot flame -o flame.svg
	try 'tips <flame.svg'
	output_is <<-'EOF'
		whole run; average 4 ms; maximum 4 ms on rank 0, 0% above the average; 2 ranks
		solve; average 4 ms, 100% of the run, with what it calls; own average 2 ms; maximum 4 ms on rank 0, 0% above the average; 2 ranks, up to 1 call
		axpy; average 2 ms, 50% of the run; maximum 3 ms on rank 1, 50% above the average; 2 ranks, up to 1 call
	EOF
	[ "$(box_of solve <flame.svg)" = '1231 #e3e9f0' ]
	[ "$(box_of axpy <flame.svg)" = '615 #c2431c' ]
	uneven | trace-fold --ranks | trace-plot flame | cmp - flame.svg
	for option in '--depth 1' '--threshold 80'; do
		try "uneven | trace-plot flame $option"
		has "$output" solve
		lacks "$output" axpy
	done
	has "$(uneven | trace-plot flame --metric calls)" 'average 2 calls'
}

@test "flame: the slowest ranks of a random trace are thresh-report's" {
	need jq
	make-trace 20000 >in.rp
	same <(trace-plot flame in.rp | tips | sed -E '1d; s/^([^ ;]*).* on rank ([0-9]+),.*/\1 \2/') \
		<(thresh-report --json in.rp | jq -r '.. | objects | select(has("kernel-type")) | "\(.name | split(" ")[0]) \(."slowest-rank")"')
}

@test "flame: a solve on one rank of 100,000 is wide enough to see" {
	records 'prof  rank=0-99999  -  1000  smooth  -' 'prof  rank=4711  -  500  coarse  -' | trace-plot flame >flame.svg
	has "$(tips <flame.svg)" 'maximum 500 ns on rank 4711'
	[[ $(box_of coarse <flame.svg) == 3.9*' #8c1d1d' ]]
}

@test "flame: trace-diff's records are coloured by change" {
	records 'prof  rank=0  -  1000000000  '{slower,faster,same,old}'  -' >base.rp
	records 'prof  rank=0  -  '{'1300000000  slower','850000000  faster','1000000000  same','900000000  young'}'  -' >new.rp
	exits 1 trace-diff --records base.rp new.rp >diff.rp
	trace-plot flame diff.rp >flame.svg
	try "tips <flame.svg | cut -d';' -f1,2"
	output_is <<-'EOF'
		whole run; now 4.05 s, was 4 s: +1.2%
		slower; now 1.3 s, was 1 s: +30%
		same; now 1 s, was 1 s: same
		young; now 900 ms, was 0 s: new
		faster; now 850 ms, was 1 s: −15%
		old; now 0 s, was 1 s: gone
	EOF
	[ "$(for name in faster same slower young; do box_of "$name" <flame.svg; done | cut -d' ' -f2 | xargs)" = '#82b8de #ececea #df6a33 #fcd9b6' ]
	[ "$(trace-plot page diff.rp | sections)" = change ]
	[ "$(trace-plot page diff.rp | rows)" = $'slower worse 1 s 1.3 s +30% 0\nold better 1 s 0 s gone 0\nfaster better 1 s 850 ms −15% 0' ]
	has "$(trace-plot page diff.rp)" 'One run a side is too few to tell a change from noise.'
	lacks "$(trace-diff -r --metric calls <(uneven) <(uneven) | trace-plot page)" 'too few'
	try -2 'trace-plot flame diff.rp diff.rp'
	says 'diff.rp:2: these diff records come from two comparisons'
	try -2 "records 'diff  -  -  5  a  was=x' | trace-plot flame"
	says 'stdin:1: a diff needs a value and a was attr'
}

@test "timeline: lines in rank order, a real axis, and the regions of a depth" {
	records 'span  rank='{10,2/thread=1,2}'  2000000000  1000000000  step  -' \
		'span  rank=2  2250000000  500000000  step;solve  -' >in.rp
	try 'trace-plot timeline --depth 2 in.rp | texts | xargs'
	has "$output" 'rank 2 rank 2 thread 1 rank 10 2 s 2.1 s 2.2 s'
	has "$output" '3 s time Region at depth 2: step solve'
	has "$(trace-plot timeline --depth 2 in.rp)" $'<title>solve</title>\n<path stroke-width="34" d="M256 17h512"/>\n</g>'
	try 'trace-plot timeline --depth 1 in.rp'
	lacks "$output" solve
	has "$(sed 's/\t2\([0-9]\{9\}\)/\t1700000002\1/' in.rp | trace-plot timeline | texts | xargs)" 'rank 10 0 s 0.1 s'
}

@test "timeline: GPU streams have lines, and a slow worker is compared with workers" {
	records 'span  rank=0/gpudevice=0/gpucontext=1/gpustream='{7,8}'  0  5  kernel  -' >in.rp
	has "$(trace-plot timeline in.rp | texts)" $'rank 0 gpu 0.1.7\nrank 0 gpu 0.1.8\n'
	awk 'BEGIN { for (i = 0; i < 4000; i++) printf "span\trank=%d/thread=%d\t0\t%d\twork\t-\n", i / 4, i % 4, i % 4 ? i == 2002 ? 200 : 100 : 900 }' >in.rp
	[ "$(trace-plot timeline in.rp | grep -A2 'l7-4v8z' | texts | xargs)" = 'rank 500 thread 2' ]
}

@test "timeline: a sample without a value lasts until the next" {
	records 'sample  rank=0  '{'0  -  a','1000  -  b','3000  -  -','4000  -  a'}'  -' >open.rp
	records 'sample  rank=0  '{'0  1000  a','1000  2000  b','3000  1000  -'}'  -' >valued.rp
	trace-plot timeline open.rp >open.svg
	has "$(cat open.svg)" 'd="M256 17h512"'
	trace-plot timeline valued.rp | cmp - open.svg
	try -2 'tac open.rp | trace-plot timeline'
	says trace-sort
}

@test "timeline: idle threads are left out unless asked for" {
	records 'sample  rank=0/thread='{'0  0  100  work','1  0  100  -','2  0  100  progress_engine;epoll_wait','3  0  100  work'}'  -' >in.rp
	try 'trace-plot timeline in.rp | texts'
	has "$output" 'Left out: 2 idle threads of rank [0] (--idle shows all).'
	has "$output" $'rank 0\nrank 0 thread 3\n'
	has "$(trace-plot timeline --idle in.rp | texts)" $'rank 0\nrank 0 thread 1\nrank 0 thread 2\nrank 0 thread 3\n'
	try -2 'grep thread=1 in.rp | trace-plot timeline'
	says 'all threads are idle'
}

@test "binning never hides a slow rank, wherever it is" {
	for slow in 0 1 2503 4999; do
		make-job 5000 2 "$slow" "$slow" >in.rp
		has "$(trace-plot timeline in.rp | grep -A1 'l7-4v8z' | texts)" "rank $slow"
		trace-plot heatmap in.rp >heatmap.svg
		grep -q "ms, rank $slow on $(printf nid%04d $((slow / 32)))<" heatmap.svg
		[ "$(grep -oP 'fill="#(a52a16|df6a33)"><title>\Krank \d+' heatmap.svg | sort -u)" = "rank $slow" ]
	done
}

@test "binning never hides a slow rank among servers that do something else" {
	awk 'BEGIN { for (i = 0; i < 8000; i++) printf "span\trank=%d\t0\t%d\t%s\t-\n", i, i == 4321 ? 140 : i % 8 ? 100 : 200, i % 8 ? "solve" : "serve" }' >in.rp
	[ "$(trace-plot timeline in.rp | grep -A1 'l7-4v8z' | texts)" = 'rank 4321' ]
	has "$(trace-plot heatmap in.rp | texts)" $'solve\n100 ns\n+40 ns, rank 4321\n'
}

@test "binning never hides one long span, one rare span or one late thread" {
	make-job 2000 20 | grep -v '^#' >in.rp
	records 'span  rank=1501/thread=0  50000000  1  step||region;assemble||region;page fault  -' >>in.rp
	awk 'BEGIN { for (i = 0; i < 2000; i++) printf "span\trank=%d/thread=0\t9\t%d\tstep||region;assemble||region;lock\t-\n", i, i == 777 ? 30 : 10 }' >>in.rp
	try 'trace-plot timeline in.rp | tips'
	has "$output" 'rank 1501: page fault took 1 ns, and no other thread has it'
	has "$output" 'rank 777: lock took 30 ns, usually 10 ns'
	awk 'BEGIN { for (i = 0; i < 4000; i++) printf "span\trank=%d\t%d\t1000\twork\t-\n", i, i == 1235 ? 1000 : 0 }' >late.rp
	has "$(trace-plot timeline late.rp)" 'd="M256 308.5h256"'
}

@test "only outliers that cost the run time are numbered" {
	awk 'BEGIN { for (rank = 0; rank < 2; rank++) for (i = t = 0; i < 50; i++) {
		log_ = i == 7 && rank ? 90 : 10; work = i == 20 && rank ? 90000 : 10000; wait = i == 20 && !rank ? 80100 : 100
		printf "span\trank=%d\t%d\t%d\tlog\t-\n", rank, t, log_
		printf "span\trank=%d\t%d\t%d\twork\t-\n", rank, t += log_, work
		printf "span\trank=%d\t%d\t%d\tMPI_Wait||mpi\t-\n", rank, t += work, wait; t += wait } }' >in.rp
	trace-plot timeline in.rp >timeline.svg
	[ "$(texts <timeline.svg | grep took)" = 'rank 1: work took 90 µs, usually 10 µs' ]
	[ "$(tips <timeline.svg | grep -c took)" = 3 ]
}

@test "timeline: a sample that reaches over a span does not hide it" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  1024  -  sampled=200
		sample  rank=0  0  1024  main;work  samples=1
		span  rank=0  256  256  main;halo;MPI_Send||mpi  -
	EOF
	has "$(trace-plot timeline --depth 3 in.rp)" $'<title>MPI_Send</title>\n<path stroke-width="34" d="M256 17h256"/>'
}

@test "the page's table of imbalance has a second loss beside a long call chain, and own time is named" {
	records "prof  rank="{0'  -  9000',1'  -  1000'}"  $(printf 'f%d;' {1..12})deep  -" \
		"prof  rank="{0'  -  1000',1'  -  3000'}'  f1  -' >in.rp
	try 'trace-plot page in.rp | rows | grep -v outside'
	output_is <<-'EOF'
		deep in … › f9 › f10 › f11 › f12 5 µs 4 µs 9 µs 0 2
		f1 (own) 2 µs 1 µs 3 µs 1 2
	EOF
	has "$(trace-plot heatmap in.rp | texts)" $'f1 (own)\n2 µs'
}

@test "heatmap: a slow node stands out, also from sets of ranks that are never expanded" {
	try 'make-job 128 2 64 95 | trace-plot heatmap'
	[ "$(grep -oP 'fill="#(a52a16|df6a33)"><title>rank \d+ on \K\w+' <<<"$output" | sort | uniq -c | xargs)" = '64 nid0002' ]
	records 'prof  rank=0-2147483647  -  1000  a;MPI_Send  -' 'prof  rank=5  -  2000  a;MPI_Send;poll  -' >in.rp
	try 'trace-plot heatmap in.rp | texts'
	has "$output" $'a › MPI_Send\n1 µs\n+2 µs, rank 5\n'
}

@test "a sample of trace-run holds until the next, but not through time that was not measured" {
	records >in.rp <<-'EOF'
		proc  rank=0  0  1024000000  -  sampled=200
		sample  rank=0  0  5000000  main;ns::Pair::force  samples=1
		span  rank=0  2000000  8000000  main;halo;MPI_Send|liba.so+0x10|mpi  -
		sample  rank=0  16000000  5000000  main;step||region;sleep||lib  samples=1
		span  rank=0  16000000  4000000  main;step||region  -
		sample  rank=0  1019000000  5000000  main;finish  samples=1
	EOF
	try 'trace-plot timeline in.rp'
	has "$output" $'<title>Pair::force</title>\n<path stroke-width="34" d="M0 17h2m8 0h6"/>'
	has "$output" $'<title>MPI_Send</title>\n<path stroke-width="34" d="M2 17h8"/>'
	has "$output" $'<title>step</title>\n<path stroke-width="34" d="M16 17h4"/>'
	has "$output" $'<title>main</title>\n<path stroke-width="34" d="M20 17h41"/>'
	has "$output" 'not measured, as in MPI_Init'
	has "$(trace-plot flame in.rp | tips)" '; ns::Pair::force'
}

@test "matrix: each pair's traffic is wait-report's" {
	delayed-job halo 1 ranks=12 >in.rp
	same <(trace-plot matrix in.rp | tips | sed -E 's/rank ([0-9]+) to rank ([0-9]+): .* in ([0-9]+) mess.*/\1,\2,\3/' | sort) \
		<(wait-report --matrix in.rp | awk -F, 'NR == 1 { while ($++at != "messages"); next } { print $1 "," $2 "," $at }' | sort)
}

@test "matrix: ranks share cells, and one heavy pair of 100,000 ranks stands out" {
	awk 'BEGIN { for (i = 0; i < 100000; i++) printf "traffic\trank=%d\t-\t%d\t-\tpeer=%d messages=1\n", i, 10, (i + 1) % 100000 }' >in.rp
	records 'traffic  rank=777  -  5000000  -  peer=54321 messages=2' 'traffic  rank=5  -  64  -  peer=other messages=3' >>in.rp
	trace-plot matrix in.rp >matrix.svg
	[ "$(grep -oP '#8c1d1d"><title>\K[^<]*' matrix.svg)" = 'ranks 500–999 to ranks 54000–54499: 5 MB in 2 messages' ]
	has "$(texts <matrix.svg)" 'rank 777 to rank 54321: 5 MB in 2 messages'
	has "$(texts <matrix.svg)" 'no room for their receivers: 64 B in 3 messages'
}

@test "a page's headline is the planted cause, also if the clocks disagree" {
	for words in 'halo 1' 'pipeline 2 sampled' 'halo 3 skew'; do
		# shellcheck disable=SC2086
		delayed-job $words >in.rp
		read -r _ function rank _ < <(tail -n 1 in.rp)
		trace-plot page in.rp >page.html
		grep -q "^<li><h2><button[^>]*>$function on rank $rank made the others wait" page.html
	done
	[ "$(sections <page.html)" = 'causes efficiency flame timeline heatmap matrix imbalance' ]
	grep -q 'a message may seem to arrive before it is sent' page.html
	[ "$(delayed-job halo 1 balanced | trace-plot page | sections | cut -d' ' -f1)" = efficiency ]
}

@test "a crash's page starts with the verdict and the faulting stack" {
	exits '[1-9]*' mpi 3 trace-run -o run "$APPS/deaths" segv 1 2
	try 'trace-plot page run | sed -n "/<section id=.verdict/,/<\/section/ { s/<[^>]*>//gp }"'
	has "$output" 'Crash: a rank died of a signal'
	has "$output" 'rank [1]: died of SIGSEGV at address 0x10: write_nowhere at deaths.c:'
	has "$output" $'Stack of rank [1], innermost first\n\nwrite_nowhere at deaths.c:'
	lacks "$(trace-plot page run | sections)" efficiency
	has "$(records 'proc  rank=0  0  5  -  state=killed cause=signal signal=SIGKILL' | trace-plot page)" 'class="verdict crash"'
}

@test "a page has the sections that its records support" {
	[ "$(uneven | trace-plot page | sections)" = 'flame timeline heatmap imbalance' ]
	[ "$(uneven | trace-fold | trace-plot page | sections)" = 'flame heatmap imbalance' ]
	[ "$(uneven | trace-fold --ranks | trace-plot page | sections)" = 'flame imbalance' ]
	[ "$(uneven | first -n 2 | trace-plot page | sections)" = 'flame timeline' ]
	[ "$(make-stacks 100 | trace-plot page | sections)" = stacks ]
}

@test "a page's verdict is deadlock-report's on random hangs" {
	for seed in {1..30}; do
		random-hang "$seed" >in.rp
		trace-plot page in.rp >page.html
		exits '[01]' deadlock-report in.rp >report
		grep -q "class=\"verdict $(sed -nE 's/^Verdict: ([a-z]+).*/\1/p' report)\"" page.html
		[ "$(sed -nE 's/^<p>Culprits: <b>([^]]*\]).*/\1/p' page.html)" = "$(sed -n 's/^Culprits: //p' report)" ]
	done
}

@test "a page's stack tree names the culprits within a branch, and keeps the odd one of many" {
	records >in.rp <<-'EOF'
		comm  rank=0-2  -  3  w  comm=w members=0-2
		msg  rank=0,2  -  8  pending_receive  comm=w peer=1 tag=0 wait=all
		msg  rank=1  -  8  pending_receive  comm=w peer=0 tag=0 wait=all
		stack  rank=0-2  -  -  main;MPI_Recv  -
	EOF
	has "$(trace-plot page in.rp)" '3 ranks</span> <span class="badge">culprit: ranks [0-1]</span>'
	awk 'BEGIN { for (i = 0; i < 2001; i++) printf "stack\trank=%d\t-\t-\tmain;f%d\t-\n", i, i / 10 }' | trace-plot page >page.html
	grep -F '<b>rank [2000]</b> <span class="badge">odd group' page.html
	grep -F 'And 82 smaller branches' page.html
}

@test "records that do not support a picture are named" {
	while IFS=: read -r input picture cause; do
		try -2 "$input | trace-plot $picture -o out"
		says "$cause"
		[ ! -e out ]
	done <<-'EOF'
		make-stacks 4:flame:trace-plot page shows stacks
		uneven | trace-fold:timeline:trace-run --trace
		uneven | trace-fold --ranks:heatmap:the cost of each rank
		uneven:page --metric joules:no records of the metric joules
		uneven:timeline --metric calls:only show the metric time
		records 'proc  rank=0  0  5  -  -':page:the input has 1 proc records
		uneven:matrix:no point-to-point messages
		uneven:pie:flame, timeline, heatmap, matrix or page
	EOF
}

@test "a picture of part of a run says so" {
	{ echo '#rankpipe 1 begin' && uneven && records bad 'proc  rank=0  0  5  -  size=3 state=killed' 'span  rank=1/thread=0  0  1  io  open=1'; } >in.rp
	for picture in "${PICTURES[@]}"; do
		try -2 "trace-plot $picture --skip-bad in.rp -o out"
		says 'skipped 1 bad line'
		[ ! -e out ]
		for gap in 'Incomplete input' 'Skipped: 1 bad line' 'Killed: rank [0]' 'in none of the figures: rank [2]' 'counted until then: io'; do
			grep -qF "$gap" out.partial
		done
		try -2 "trace-plot $picture in.rp"
		says 'in.rp:6: '
	done
}

@test "a picture depends neither on the order of records nor on threads, pipes or gzip" {
	make-trace 30000 700 3 | grep -v '^#' >in.rp
	shuf --random-source=in.rp in.rp | gzip -1 >shuffled.rp.gz
	for picture in "${PICTURES[@]}"; do
		trace-plot "$picture" --title a --threads 1 in.rp >expected
		zcat shuffled.rp.gz | trace-plot "$picture" --title a --threads 4 | cmp - expected
	done
	trace-plot page --title a shuffled.rp.gz | cmp - expected
}

@test "no file reaches 5 MB, however crowded the trace" {
	random-crowd 1024 600 8 1 >dense.rp
	random-crowd 1024 30 20000 300 >wordy.rp
	awk 'BEGIN { for (i = 0; i < 3000; i++) { printf "stack\trank=%d\t-\t-\t", i; for (j = 0; j < 25; j++) printf "<%d%0300d;", i, 0; print "f\t-" } }' >>wordy.rp
	awk 'BEGIN { for (i = 0; i < 4000; i++) printf "diff\t-\t-\t5\t<%d%0300d|%0300d\twas=1\n", i, 0, 0 }' >>wordy.rp
	awk 'BEGIN { for (i = 0; i < 65536; i++) printf "traffic\trank=%d\t-\t%.0f\t-\tpeer=%d messages=%.0f\n", i / 256 * 999, 1e15 + i, i % 256 * 999, 1e12 }' >traffic.rp
	awk 'BEGIN { printf "span\trank=0\t0\t9\tf"; for (i = 1; i < 65536; i++) printf ";f"; print "\t-" }' >deep.rp
	for job in 'timeline dense.rp' 'page '{dense,'wordy.rp traffic',deep}.rp {flame,heatmap}' wordy.rp' 'matrix traffic.rp'; do
		try "trace-plot $job -t 0 -o out"
		[ "$(wc -c <out)" -lt 5000000 ]
	done
}

@test "memory does not follow the records" {
	plain_build_only 'keep freed memory'
	few=$(make-job 64 200 | peak_kb trace-plot page)
	many=$(make-job 64 4000 | peak_kb trace-plot page)
	[ "$many" -lt $((few + 16000)) ]
}
