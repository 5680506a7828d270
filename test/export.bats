load common

small_run() {
	framed <<-'EOF'
		proc  rank=10  1700000000000000000  9000  -  size=11 host=b
		label  rank=10/thread=0  -  -  solver  -
		span  rank=10/thread=0  1700000000000001001  3000  step||region;MPI_Recv|a.c:9|mpi  bytes=8 peer=2 tag=1 comm=0 recv=1
		span  rank=10/thread=0  1700000000000000000  9000  step||region  -
		span  rank=2/thread=0  1700000000000002000  500  step||region;MPI_Send||mpi  bytes=8 peer=10 tag=1 comm=0 send=1
		span  rank=2/thread=0  1700000000000002000  500  step||region  -
	EOF
}

# A span for each byte and for some awkward names, with the same as an attr.
odd_names() {
	awk 'function span(name, attr) { printf "span\trank=0/thread=0\t%d\t5\t%s\tk=%s\n", t += 10, name, attr }
	BEGIN {
		for (i = 0; i < 256; i++) {
			c = sprintf(i < 32 || i == 127 || i == 92 ? "\\x%02x" : "%c", i)
			span((c ~ /^[;|]$/ ? sprintf("\\x%02x", i) : c) "a", (i == 32 ? "\\x20" : c) "a")
		}
		span("\355\240\200 \342\200\250 é \360\237\230\200 \302\205", "007"); span("=1+1;@x;-2;\"=y", "-0;=z"); span("\\x2d", "1e5")
	}'
}

# Spans that nest, overlap, tie or lack their parents, and samples with and without values, in no order.
random_run() {
	awk -v seed="$1" 'function path(  p, d) {
		for (d = int(rand() * 4); d >= 0; d--) p = p (p ? ";" : "") frames[1 + int(rand() * 6)]
		return p
	}
	BEGIN { srand(seed); split("a,b||region,MPI_Wait|w.c:1|mpi,??|libx.so+0x1f,c d|c.c:2,e||for", frames, ",")
		for (i = 0; i < 600; i++) {
			r = int(rand() * 3); t = int(rand() * 2000) - 100; p = path(); gsub(/\?\?[^;]*$/, "a", p)
			printf "span\trank=%d/thread=0\t%d\t%d\t%s\t%s\n", r, t, rand() * rand() * 60, p, rand() < .3 ? "bytes=8" : "-"
			printf "sample\trank=%d/thread=1\t%d\t%d\t%s\t-\n", r, t, 1 + rand() * 9, path()
			printf "sample\trank=%d-5/gpustream=%d\t%d\t-\t%s\t-\n", 3 + r, r, t * 1000 + i, rand() < .3 ? "-" : path()
		}
	}'
}

totals() {
	trace-sort -q "$@" | trace-fold | awk -F'\t' '$1 == "prof" && $4 > 0 { print $2, $4, $5 }'
}

@test "chrome has ranks in order, parents first, names, and an arrow for each message" {
	small_run | trace-export -o run.json
	try "jq -c '.baseTimeNanoseconds / 1e18, (.traceEvents[] | select(.name | test(\"sort|proc$\") | not) | [.ph, .pid, .args.name // .name, .ts, .dur])' run.json"
	output_is <<-'EOF'
		1.7
		["M",2,"rank 2",null,null]
		["M",2,"thread 0",null,null]
		["M",10,"rank 10",null,null]
		["M",10,"thread 0: solver",null,null]
		["X",2,"step",2,0.5]
		["X",2,"MPI_Send",2,0.5]
		["X",10,"step",0,9]
		["X",10,"MPI_Recv",1.001,3]
		["s",2,"message",2,null]
		["f",10,"message",4,null]
	EOF
	run -1 grep 'call path' run.json
	small_run | sort -r | grep -v '^#' | trace-export --to chrome | cmp - run.json
	need_yajl
	same <(trace-cat run.json | sort) <(small_run | sort)
	same <(jq -S . run.json | trace-cat | cut -f1-5 | sort) <(small_run | cut -f1-5 | sort)
}

@test "samples are joined into slices, and keep their lengths" {
	records >in.rp <<-'EOF'
		sample  rank=0  1000  1000  main|a.c:1;f|a.c:5  -
		sample  rank=0  2100  1000  main|a.c:1;f|a.c:6  -
		sample  rank=0  2900  1000  main|a.c:2;g  -
		sample  rank=0  9000  -  main  -
		sample  rank=0  12000  -  -  -
		sample  rank=0  9500  77  main  metric=cycles
	EOF
	try "trace-export --to chrome in.rp | jq -c '.traceEvents[] | select(.ph == \"X\") | [.name, .ts, .dur]'"
	output_is <<-'EOF'
		["main",1,3]
		["f",1,2]
		["g",3,1]
		["main",9,3]
	EOF
	says 'records left out: 1'
}

@test "folded sums each path's own cost, from spans or from stats" {
	small_run >in.rp
	try 'trace-export --to folded in.rp'
	output_is <<-'EOF'
		step [region] 6000
		step [region];MPI_Recv [mpi] 3000
		step [region];MPI_Send [mpi] 500
	EOF
	trace-fold --ranks in.rp | trace-export --to folded | output_is
	try 'trace-export --to folded --metric bytes --places all in.rp'
	has "$output" 'step [region];MPI_Recv (a.c:9) [mpi] 8'
	try "echo 'a;b 3' | trace-cat | trace-export --to folded"
	[ "$output" = 'a;b 3' ]
}

@test "out and in again keeps every total" {
	need_yajl
	for seed in 1 2 3; do
		random_run "$seed" >in.rp
		same <(totals in.rp) <(trace-export --to chrome in.rp | trace-cat | totals)
		trace-export --to csv in.rp | trace-cat | grep -v '^#' | cmp - in.rp
		trace-sort -q in.rp | trace-fold --ranks --places none >stats.rp
		trace-export --to folded stats.rp | trace-cat --unit 1ns | trace-fold --ranks --places none >again.rp
		same <(grep tree=down stats.rp | cut -f4,5 | grep -v '^0') <(grep tree=down again.rp | cut -f4,5)
	done
}

@test "names of any bytes pass a strict parser, and come back" {
	need node
	need_yajl
	odd_names >in.rp
	trace-export -o out.json in.rp
	node -e 'JSON.parse(new TextDecoder("utf-8", {fatal: true}).decode(fs.readFileSync("out.json")))'
	trace-cat out.json | grep -av '^#' | cmp - in.rp
	trace-export --to csv in.rp | trace-cat | grep -av '^#' | cmp - in.rp
	same <(trace-export --to folded in.rp | trace-cat --unit 1ns | totals | grep -av ' a$') <(totals in.rp | grep -av ' a$')
}

@test "no cell of the CSV can start a formula" {
	odd_names | trace-export --to csv >out.csv
	grep -av ',a",' out.csv >cells
	run -1 grep -aE '(,"|;"*) *[=+@-]' cells
	grep -qF '"\x3d1+1;\x40x;\x2d2;\x22=y"' out.csv
}

@test "a row of CSV that would make a bad record is a bad line" {
	while IFS=: read -r row cause; do
		try -2 "printf '%s\n' kind,id,time,value,path,attrs '$row' | trace-cat --format csv"
		says "stdin:2: $cause"
	done <<-'EOF'
		span,rank=0,0,99999999999999999999,a,:the value is out of range
		span,rank=0,0,-1,a,:the value of a span cannot be negative
		span,rank=0,0,1,a,#rankpipe 1 end:the attrs are not key=value
	EOF
	try -2 "{ echo kind,id,time,value,path,attrs; echo \"prof,rank=0,,1,\$(seq -s ';' 65537),\"; } | trace-cat --format csv"
	says 'deeper than the limit'
}

@test "--columns gives attrs columns of their own, and an attr may end in a semicolon" {
	records 'span  rank=0  0  5  MPI_Send  peer=3 note=x; name=f tag=7' 'span  rank=0  9  5  g  -' >in.rp
	try 'trace-export --to csv --columns peer,tag,name,bytes in.rp | cut -d, -f 16-'
	printf '%s\n' peer,tag,attr_name,bytes '3,7,"f",' ,,, | output_is
	says 'no record has the attr bytes'
	trace-export --to csv --columns peer,name in.rp | trace-cat | grep -v '^#' | same in.rp -
}

@test "CSV that a spreadsheet has saved again reads the same, or names the cause" {
	small_run | trace-export -o in.csv
	trace-cat in.csv >expected
	for edit in 's/,/\t/g' 's/"//g; s/$/\r/' '1s/.*/\U&/' '1s/^/sep=,\n/' '1s/^/My run,,\n,,\n/' \
		's/^\(\([^,]*,\)\{9\}[0-9]\+\),/\1.0,/'; do
		sed "$edit" in.csv >saved.csv
		run -1 cmp -s in.csv saved.csv
		trace-cat saved.csv | same expected - || fail "$edit"
	done
	with_times() {
		echo kind,id,time,value,path,attrs
		printf 'span,rank=0,%s,5,f,\n' "$@"
	}
	for time in 1.79868E+18 1798676396932393000.0 '"1,000"'; do
		try -2 "with_times '$time' | trace-cat"
		says 'stdin:2: the time is not a 64-bit integer; a spreadsheet may have rounded'
	done
	try 'with_times 1798676396932390000 1798676396932800000 | trace-cat'
	says 'a spreadsheet may have rounded them to 15 digits'
	try 'with_times 1798676396932390000 1798676396932808475 | trace-cat'
	says_nothing
}

@test "what cannot be exported is refused with the cause" {
	try -2 'small_run | trace-export'
	says 'name a format'
	try -2 'small_run | trace-fold | trace-export --to chrome'
	says 'totals and other metrics go --to folded or csv'
	try -2 'small_run | trace-export --to folded --metric joules'
	says 'no metric joules'
	try -2 "records 'stack  rank=0  -  -  a  -' | trace-export --to folded"
	says 'the input has 1 stack records'
	try -2 "records 'span  rank=0  0  1  a  -' 'sample  rank=0  0  1  a  -' | trace-export --to chrome"
	says 'has both span and sample records'
	for format in chrome folded csv; do
		try -2 "small_run | head -n -1 | trace-export --to $format -o out"
		[ ! -e out ]
		[ -s out.partial ]
		try -2 "small_run | trace-export --to $format >/dev/full"
	done
}

@test "DuckDB reads the CSV and, by the manual's recipe, records" {
	need duckdb
	mkdir run
	random_run 1 | sed 's/c d/c "#1", d/' | trace-cat -o run/a.rp.gz
	small_run >run/b.rp
	trace-cat run | awk -F'\t' '$1 == "span" { split($2, id, /[=\/]/); sum[id[2] "," length($5)] += $4 }
		END { for (key in sum) print key "," sum[key] }' | sort >expected
	query="SELECT rank, length(path), sum(value) FROM records WHERE kind = 'span' GROUP BY ALL;"
	trace-export -o run.csv run
	duckdb -csv -noheader -c "CREATE VIEW records AS FROM 'run.csv'; $query" | sort | diff - expected
	{ sed -n '/^CREATE VIEW/,/;$/{ s/\\e/\\/g; p }' "$ROOT/man/trace-export.1" && echo "$query"; } | duckdb -csv -noheader | sort | diff - expected
	odd_names >odd.rp
	trace-export -o odd.csv odd.rp
	duckdb -c "COPY (FROM 'odd.csv') TO 'again.csv'"
	trace-cat again.csv | grep -av '^#' | cmp - odd.rp
}

@test "speedscope opens the JSON and the folded file, and finds the same costs" {
	need node
	need chromium
	export NODE_PATH=$ROOT/build/node/node_modules
	[ -d "$NODE_PATH/speedscope" ] && [ -d "$NODE_PATH/playwright-core" ] || skip 'speedscope is not installed; test/deps.sh peers does that'
	small_run | trace-export -o run.json
	try "node '$ROOT/test/viewers/speedscope.js' run.json | sed 's/ ([pt]id [0-9]*)//g'"
	records <<-'EOF' | output_is
		rank 2, thread 0  step;MPI_Send  500
		rank 10, thread 0: solver  step  6000
		rank 10, thread 0: solver  step;MPI_Recv  3000
	EOF
	small_run | trace-export -o run.folded
	try "node '$ROOT/test/viewers/speedscope.js' run.folded | cut -f2- | tr '\t' ' '"
	output_is <run.folded
}
