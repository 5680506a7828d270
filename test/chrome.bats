load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_yajl
}

# event PHASE NAME TS [DUR]
event() {
	printf '{"ph":"%s","name":"%s","pid":0,"tid":0,"ts":%s%s},\n' "$1" "$2" "$3" "${4:+,\"dur\":$4}"
}

spans() {
	trace-cat "$@" | grep ^span | cut -f3-
}

@test "both outer forms are read, with or without the last comma or bracket" {
	event X a 1 2 >comma
	one=$(sed 's/,$//' comma)
	for text in "[$one]" "[$one" "[$one," "[$one, ]" "{\"x\":[{\"ph\":1}],\"traceEvents\":[$one],\"y\":{}}" \
		"{\"traceEvents\":[$one,],\"y\":1}" $'\357\273\277\r\n[\r\n'"$one"$'\r\n]'; do
		printf %s "$text" | gzip >trace
		try 'trace-cat trace'
		framed 'span  rank=0/thread=0  1000  2000  a  -' | output_is
	done
	try -2 'trace-sort trace'
	says 'looks like a Chrome trace; read it with trace-cat'
}

@test "any other cut is incomplete, and what is not a trace is named" {
	text="{\"traceEvents\":[$(event X a 1 2)$(event X b 5 1 | sed 's/,$//')]}"
	for ((n = 1; n < ${#text}; n += 3)); do
		try -2 "trace-cat <<<'${text:0:n}'"
	done
	try "printf '[%s{\"ph\":\"X\",\"ts\":12' '$(event X a 1 2)' | spans --partial"
	records '1000  2000  a  -' | output_is
	says 'incomplete input: the JSON is cut short'
	try -2 "echo '{\"name\": 1}' | trace-cat"
	says 'has no traceEvents'
	try -2 "{ echo [; event X a 1 2; echo '{oops}'; } | trace-cat"
	says 'stdin:3: not JSON near byte'
	{ echo [ && event X a 1 2 && event X b '"soon"' 1 && event X c 1e30 1; } >bad.json
	try -2 'trace-cat bad.json'
	says "bad.json:3: an event's ts is"
	try 'spans --skip-bad bad.json'
	says 'skipped 2 bad lines'
}

@test "times keep every nanosecond, however they are written" {
	try "{ echo [; event X a 1714021984008891.123 0.001; event X b '\"1714021984008892.999\"' '\"1.5e-2\"'
		event X c 1.714021984008894e15 1234.5669999999998; event X d -0.0004 5E+0; } | spans"
	records <<-'EOF' | output_is
		0  5000  d  -
		1714021984008891123  1  a  -
		1714021984008892999  15  b  -
		1714021984008894000  1234567  c  -
	EOF
}

@test "a parent nests its child in either order, and spans that only overlap are both kept" {
	try "{ echo [; event X child 2 1; event X same 1 5; event X parent 1 5; event X overlap 4 9; event X late 7 1; } | spans --unit 1ns"
	records <<-'EOF' | output_is
		1  5  parent  -
		1  5  parent;same  -
		2  1  parent;same;child  -
		4  9  overlap  -
		7  1  overlap;late  -
	EOF
	try "{ echo [; event E '' 0; event B a 1; event B b 1; event E '' 3; event E '' 3; event B z 4; event E other 4
		event B c 4; event B d 5; event E c 6; event X e 7 2; } | spans --unit 1ns"
	records <<-'EOF' | output_is
		1  2  a  -
		1  2  a;b  -
		4  2  c  -
		4  0  c;z  -
		5  4  d  open=1
		7  2  d;e  -
	EOF
	says 'end events without a begin, which are left out: 1'
	says 'never end'
	try "{ echo [; event B a 1; event E a 3; event B z 3; event E z 3; event B b 3; event E b 4; } | spans | cut -f3"
	printf '%s\n' a b z | output_is
}

# A random tree of $2 spans as events in any order, each X or B and E; the truth goes to `expected`.
shuffled() {
	awk -v seed="$1" -v n="$2" 'function put(text) { printf "%f {\"pid\":0,\"tid\":0,%s},\n", rand(), text }
	function leave() {
		t += 1 + int(rand() * 3); name = "\"name\":\"" names[d] "\",\"ts\":"
		printf "%d\t%d\t%s\t-\n", starts[d], t - starts[d], paths[d] >"expected"
		if (rand() < .5) put(name starts[d] ",\"ph\":\"X\",\"dur\":" t - starts[d])
		else { put(name starts[d] ",\"ph\":\"B\""); put(name t ",\"ph\":\"E\"") }
		d--; abuts = rand() < .5
	}
	BEGIN { srand(seed)
		for (i = 0; i < n; i++) {
			while (d > 0 && rand() < .55) leave()
			starts[++d] = t += !abuts; abuts = 0; names[d] = "f" d "_" i % 7; paths[d] = (d > 1 ? paths[d - 1] ";" : "") names[d]
		}
		while (d > 0) leave()
	}' | sort | cut -d' ' -f2 | sed '1s/^/[/'
}

@test "shuffled B, E and X events give the tree that they came from" {
	for seed in 1 2 3 4; do
		shuffled "$seed" 2000 >trace.json
		same <(spans --unit 1ns trace.json) <(sort -n expected)
	done
}

@test "memory does not follow the size of the file, even as one line" {
	plain_build_only 'keep freed memory'
	awk 'BEGIN { name = sprintf("%400s", "x"); printf "["
		for (i = 300000; i > 0; i--) printf "{\"ph\":\"X\",\"name\":\"%s%d\",\"ts\":%d,\"dur\":1},", name, i, i }' >trace.json
	[ "$(peak_kb trace-cat -o out.rp trace.json)" -lt 70000 ]
	trace-sort -c out.rp
	[ "$(grep -c ^span out.rp)" = 300000 ]
}

@test "Kokkos Tools' and Caliper's pids are ranks, and Kokkos Tools' times nanoseconds" {
	cat >kokkos.json <<-'EOF'
		[
		{"name": "axpy", "cat": "[for]", "ph": "X", "ts": "1200", "dur": "300", "pid": "3", "tid": "0", "args": {"dummy": 1}}
		,
		{"name": "solve", "cat": "[region]", "ph": "X", "ts": "1000", "dur": "900", "pid": "3", "tid": "0", "args": {"dummy": 1}}
		]
	EOF
	echo '[{"pid": 1, "tid": 0, "ph": "X", "name": "MPI_Wait", "cat": "mpi.function", "ts": 1.0, "dur": 2.0},
		{"pid": 1, "tid": "cuda", "ph": "X", "name": "k", "cat": "kernel", "ts": 2.0, "dur": 1.0}]' >caliper.json
	try 'trace-cat kokkos.json caliper.json'
	framed <<-'EOF' | output_is
		span  rank=3/thread=0  1000  900  solve||region  -
		span  rank=3/thread=0  1200  300  solve||region;axpy||for  -
		label  rank=1/thread=1  -  -  cuda  -
		span  rank=1/thread=0  1000  2000  MPI_Wait||mpi  -
		span  rank=1/thread=1  2000  1000  k  -
	EOF
	same <(cat kokkos.json caliper.json | trace-cat | sort) <(sort <<<"$output")
}

@test "a PyTorch file is one rank, with its names and its GPU" {
	cat >torch.json <<-'EOF'
		{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "A100"}], "distributedInfo": {"backend": "nccl", "rank": 5},
		"baseTimeNanoseconds": 1700000000000000000, "traceEvents": [
		{"ph": "X", "cat": "cpu_op", "name": "back", "pid": 812, "tid": 99, "ts": 2.5, "dur": 1},
		{"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 812, "tid": 812, "ts": 1, "dur": 4, "args": {"Input Dims": [[1, 2]], "name": {"ts": 9}}},
		{"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD", "pid": 0, "tid": 7, "ts": 3, "dur": 1, "args": {"bytes": 4096}},
		{"ph": "X", "cat": "cuda_sync", "name": "Context Sync", "pid": 0, "tid": -1, "ts": 1, "dur": 4},
		{"ph": "f", "id": 1, "pid": 0, "tid": 7, "ts": 3, "cat": "ac2g", "name": "ac2g", "bp": "e"},
		{"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "PyTorch Profiler", "ts": 0, "dur": 9},
		{"name": "process_name", "ph": "M", "pid": 812, "tid": 0, "args": {"name": "python"}},
		{"name": "process_labels", "ph": "M", "pid": 0, "tid": 0, "args": {"labels": "GPU 0"}},
		{"name": "thread_name", "ph": "M", "pid": 812, "tid": 99, "args": {"name": "autograd;\u00e9\n1"}}]}
	EOF
	try 'trace-cat torch.json'
	framed <<-'EOF' | output_is
		label  rank=5  -  -  python  -
		label  rank=5/thread=1:99  -  -  autograd\x3bé\x0a1  -
		span  rank=5/thread=1:99  1700000000000002500  1000  back  -
		span  rank=5/thread=0:812  1700000000000001000  4000  aten::mm  -
		span  rank=5/gpudevice=0/gpustream=0:7  1700000000000003000  1000  Memcpy HtoD  bytes=4096
	EOF
}

@test "clang's own trace adds up to the time of the compiler" {
	need clang
	echo 'int f(int x) { return x; }' >a.c
	clang -ftime-trace -ftime-trace-granularity=0 -c a.c
	try 'trace-cat a.json | trace-fold --ranks | grep ^stat | first -n 1 | cut -f4'
	[ "$output" = "$(jq '.traceEvents[] | select(.name == "ExecuteCompiler").dur' a.json)000" ]
	trace-cat a.json | grep '	ExecuteCompiler;Frontend'
}

@test "a pid is a rank only where it can be one, and a guess is said" {
	ranks() { trace-cat "$@" | awk -F'[\t/]' '$1 == "span" { print $2 }' | xargs; }
	event() { printf '{"ph":"X","name":"f","ts":1,"dur":1,"pid":%s,"tid":%s,"cat":"%s"},\n' "$1" "$2" "${3:-}"; }
	{ echo [ && event 3113936 3113936; } >system.json
	try 'ranks system.json'
	[ "$output" = rank=0 ]
	says_nothing
	{ echo [ && printf '{"ph":"M","name":"process_name","pid":%s,"args":{"name":"tensor"}},\n' 5 6 && event 5 0 && event 6 0; } >lanes.json
	try 'ranks lanes.json'
	[ "$output" = 'rank=0 rank=1' ]
	says 'if they are parts of one process, give --rank'
	[ "$(ranks --rank 4 lanes.json)" = 'rank=4 rank=4' ]
	{ echo [ && event 0 0; } | tee a.json >b.json
	try 'ranks a.json b.json'
	[ "$output" = 'rank=0 rank=1' ]
	says 'several files have the same pid'
	try '{ event 0 0 && event 0 1; } | sed "s/,$//" | ranks'
	[ "$output" = 'rank=0 rank=0' ]
}
