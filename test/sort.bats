load common

# The key spelt out for GNU sort: rank, thread, timed, time, length.
reference() {
	local keys=('-k1,1n' '-k2,2n' '-k3,3n' '-k4,4n' '-k5,5nr')
	[ "$1" = id ] || keys=('-k3,3n' '-k4,4n' '-k1,1n' '-k2,2n' '-k5,5nr')
	awk -F'\t' '{ n = split($2, id, /[=\/]/)
		print id[2], (n > 2 ? id[4] : -1), ($3 != "-"), $3 + 0, ($1 == "span" ? $4 : 0) "\t" $0 }' |
		sort -s "${keys[@]}" | cut -f2-
}

# late THREAD PLACES: 6,000 samples, one of them that many places late.
late() {
	awk -v id="$1" -v by="$2" 'BEGIN { for (i = 0; i < 6000; i++)
		printf "sample\t%s\t%d\t1\ta\t-\n", id, i == 5000 ? 10 * (i - by) - 5 : 10 * i }'
}

@test "the result is the reference's under any memory cap" {
	for seed in 1 2 3 4; do
		random-records "$seed" $((seed * seed * 700)) >in.rp
		for by in id time; do
			reference "$by" <in.rp >expected
			for memory in 1K 100K 1M 1G; do
				trace-sort -q --by "$by" --memory "$memory" --threads "$seed" in.rp | grep -v '^#' | cmp - expected
			done
			trace-sort --check --by "$by" expected
		done
	done
}

@test "lines left in mapped files sort as copied ones do, through spills, comments and CRLF" {
	make-trace 150000 >a.rp
	{ random-records 6 2000 && seq -f '# comment %g' 200000 && make-trace 30000 | grep -v '^#' | sed '9~5000s/$/\r/'; } >b.rp
	for by in id time; do
		trace-sort -q --by $by <(cat a.rp) <(cat b.rp) <(cat a.rp) >expected
		for memory in 28M 1G; do
			trace-sort -v --by $by --memory $memory --threads 2 a.rp b.rp a.rp 2>log-$memory | cmp - expected
		done
	done
	grep -q spilling log-28M
}

@test "ids that differ only far from their end, or are too many to remember, stay apart" {
	awk 'BEGIN { for (i = 0; i < 60000; i++) { n = i % 2 ? i % 7 : int(rand() * 30000)
		printf "span\t%srank=%d/gpucontext=0/gpustream=1\t%d\t%d\ta\t-\n", n % 3 ? "" : "node=0:716544/", n, i, n } }' >in.rp
	trace-sort in.rp | grep -v '^#' | cmp - <(sort -s -k4,4n in.rp)
}

@test "a mapped file that is written over before its lines are out is trouble" {
	make-trace 100000 >in.rp
	{ echo && cat in.rp; } >shifted
	{ trace-sort --threads 2 in.rp 2>log || echo $? >status; } |
		{ head -c 30000 && dd if=shifted of=in.rp bs=1M conv=notrunc status=none && cat; } >/dev/null
	[ "$(<status)" = 2 ]
	[ "$(<log)" = 'trace-sort: an input file changed while it was sorted' ]
}

@test "extreme times sort, and a thread's cores do not part it" {
	framed >expected <<-'EOF'
		prof  rank=0/core=5/thread=0  -  1  a  -
		span  rank=0/core=3/thread=0  -9223372036854775808  9223372036854775807  a  -
		span  rank=0/core=9/thread=0  1  1  a  -
		span  rank=0/core=1/thread=0  9223372036854775807  5  a  -
	EOF
	tac expected | trace-sort | diff expected -
}

@test "--merge equals sorting, with more files than descriptors, and refuses disorder" {
	mkdir parts
	random-records 5 3000 | split -l 50 -d --additional-suffix .rp --filter "trace-sort >\$FILE" - parts/
	(ulimit -n 40 && trace-sort --merge parts) | cmp - <(trace-sort -q parts)
	random-records 5 20 >unsorted.rp
	try -2 'trace-sort --merge parts/00.rp unsorted.rp'
	says 'not sorted by id'
}

@test "--check names the first line out of order" {
	framed 'span  rank=2  5  1  a  -' 'span  rank=10  1  1  b  -' 'span  rank=10  1  2  c  -' >in.rp
	try -1 'trace-sort --check in.rp'
	says_exactly 'trace-sort: in.rp:4: not sorted by id: span rank=10 1 2 c -'
	try -2 'head -n 2 in.rp | trace-sort --check'
}

@test "many extremely disordered threads give one warning of two lines, and -vv lists them" {
	for stream in 3 0 2 1; do late "node=0:716544/rank=3/gpucontext=0/gpustream=$stream" 2048; done >in.rp
	late rank=4/thread=0 1023 >>in.rp
	try 'trace-sort --memory 200K in.rp | trace-sort --check'
	says_lines 2
	says 'WARNING: Traces are extremely disordered and were sorted to compensate.'
	says 'rankpipe(7)'
	try 'trace-sort -vv in.rp 2>&1 >/dev/null | grep INFO'
	printf 'INFO: Trace containing significant disorder: NODE(BOTH){716544, 0} RANK(SINGLE){3} GPUCONTEXT(SINGLE){0} GPUSTREAM(SINGLE){%s}\n' 0 1 2 3 | output_is
}

@test "shuffled records are disorder; a parent after its children and one early record are not" {
	try 'late rank=0 0 | sort -k3,3 | trace-sort >/dev/null'
	says WARNING
	{ late rank=0 0 && records 'span  rank=0  0  70000  a  -' && late rank=1 0 | sed '9s/\t80\t/\t999999\t/'; } >in.rp
	try 'trace-sort in.rp >/dev/null'
	says_nothing
}

@test "samples far from the spans of their time are no disorder, but late ones among samples are" {
	{ late rank=0 0 | sed s/sample/span/ && late rank=0 0; } >in.rp
	try 'trace-sort in.rp >/dev/null'
	says_nothing
	{ late rank=0 2048 | sed s/sample/span/ && late rank=0 2048; } >in.rp
	[ "$(trace-sort -vv in.rp 2>&1 >/dev/null | grep -c INFO)" = 1 ]
}

@test "--memory caps resident memory" {
	plain_build_only 'take memory of their own'
	make-trace 1000000 >in.rp
	[ "$(peak_kb trace-sort --memory 32M in.rp)" -lt 32768 ]
	[ "$(peak_kb trace-sort --memory 32M <(cat in.rp))" -lt 32768 ]
}

@test "temporary files are gone after SIGKILL, and a full TMPDIR is trouble" {
	mkdir tmp
	mkfifo in
	make-trace 30000 >in.rp
	TMPDIR=tmp trace-sort -v --memory 1M -o tmp/out.rp <in 2>log 3>&- &
	exec 8>in
	head -n 20000 in.rp >&8
	eventually grep -q spilling log
	kill -KILL $!
	exits 137 wait $!
	[ -z "$(ls -A tmp)" ]
	try -2 '(ulimit -f 20; TMPDIR=tmp trace-sort --memory 1M in.rp)'
	says 'temporary file in tmp (TMPDIR): File too large'
}
