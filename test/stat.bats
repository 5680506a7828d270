load common

# fault NAME MENDER RECORD...: those records have just that fault, which is gone after the mender.
fault() {
	local name=$1 mender=$2
	shift 2
	framed "$@" >in.rp
	try 'trace-stat in.rp'
	try -1 'trace-stat --check in.rp'
	[ "$(grep ^FAULT <<<"$output" | cut -d: -f1)" = "FAULT     $name" ]
	has "$output" "          ${mender%% *}"
	eval "$mender in.rp" | trace-stat --check
}

@test "it says what a stream holds" {
	framed >in.rp <<-'EOF'
		proc  node=0:7/rank=0-1  0  9000  -  size=3 host=a\x1bb clockerr=1500
		proc  node=1:8/rank=2  0  9000  -  size=3 host=c clockerr=unknown
		span  node=0:7/rank=0/thread=0  1000  500  MPI_Send  peer=2 tag=0 comm=0 send=1,2
		span  node=1:8/rank=2/thread=0  1200  2300  MPI_Wait  recv=1:0:0:0:8
		sample  node=1:8/rank=2/core=5/thread=0  3000  99999  f  metric=flops
		stack  node=0:7/rank=0-1/thread=1  -  -  f  -
		future  node=1:8/rank=2/gpustream=0  -  -  -  -
	EOF
	try 'trace-stat --check in.rp'
	output_is <<-'EOF'
		records   7: 1 future, 2 proc, 1 sample, 2 span, 1 stack
		ranks     3 of 3: [0-2]
		threads   5
		nodes     2
		hosts     2: a\x1bb, c
		metrics   flops, time
		time      2.5us: from 1000ns to 3500ns
		order     not sorted, but no record is late
		messages  1 whole, 1 only sent, 0 only received; 0 collectives
		clocks    aligned within 1.5us; nothing to go by for rank [2]
		faults    none
	EOF
	try -2 'framed </dev/null | trace-stat'
	says 'no records'
}

@test "it agrees with trace-sort on the order, across blocks" {
	make-trace 30000 >in.rp
	for by in id time; do
		trace-sort --by "$by" in.rp >sorted.rp
		trace-stat --check --threads 3 sorted.rp | grep -x "order     sorted by $by"
		trace-stat sorted.rp sorted.rp | grep -x 'order     disordered'
	done
}

@test "missing ranks" {
	framed 'proc  rank=0  0  5  -  size=6' 'prof  rank=2-3  -  1  a  -' >in.rp
	try -1 'trace-stat --check in.rp'
	has "$output" 'FAULT     missing ranks: 3 ranks have no records
          ranks [1,4-5]
          trace-gather'
	try -1 "records 'prof  rank='{0,2}'  -  1  a  -' | trace-stat --check"
	has "$output" 'rank [1]'
}

@test "a file beside its own copy is a fault" {
	records 'proc  rank=0  0  5  -  pid=1' 'prof  rank=0/thread=0  -  1  a  -' >a.rp
	try 'trace-stat --check a.rp'
	gzip -k a.rp
	try -1 'trace-stat --check a.rp a.rp.gz'
	has "$output" 'two copies: 1 process was read twice'
}

@test "a rank on two nodes, and two runs" {
	fault 'two nodes' idtuple-normalize 'prof  node=?:2831099776/rank=0/thread=0  -  1  a  -' 'prof  node=?:-1463867520/rank=0/thread=1  -  1  a  -'
	for other in 'host=a pid=2' 'host=b pid=1'; do
		try -1 "records 'proc  rank=0-1  0  5  -  host=a pid=1' 'proc  rank=1  0  5  -  $other' | trace-stat --check"
		has "$output" 'two runs: 1 rank has several pids or hosts
          rank [1]'
	done
}

@test "two kinds, disorder and open spans" {
	fault 'two kinds' 'trace-select --kind span' 'span  rank=0  0  5  a  -' 'prof  rank=0  -  5  a  -'
	fault disorder trace-sort 'span  rank=0  10  5  a  -' 'span  rank=1  0  5  a  -' 'span  rank=0  0  5  a  -'
	has "$output" 'rank [0], first at in.rp:4'
	fault 'open spans' 'trace-select --to 4' 'span  rank=0  0  5  a  open=1'
}

@test "overlapping spans, as they end or as they begin" {
	local drop='trace-select --drop b'
	fault 'overlapping spans' "$drop" 'span  rank=0  0  10  a  -' 'span  rank=0  5  10  b  -'
	fault 'overlapping spans' "$drop" 'span  rank=0  0  10  a  -' 'span  rank=0  2  3  b  -'
	fault 'overlapping spans' "$drop" 'span  rank=0  0  10  a  -' 'span  rank=0  5  10  a;b  -'
	fault 'overlapping spans' "$drop" 'span  rank=0  5  10  a;b  -' 'span  rank=0  0  10  a  -'
	fault 'overlapping spans' "$drop" 'span  rank=0  0  4  a;b  -' 'span  rank=0  5  2  a;c  -' 'span  rank=0  2  10  a  -'
}

@test "receives before their sends, and collectives left too early" {
	fault 'early receives' 'trace-align -q' 'span  rank=0  900  5  MPI_Send  peer=1 tag=3 comm=0 send=1' 'span  rank=1  0  5  MPI_Waitall  recv=1:0:4:0:8,1:0:3:0:8'
	has "$output" '1 receive ends before its send begins, by up to 895ns'
	fault 'early collectives' trace-align 'span  rank=0  900  5  MPI_Barrier  comm=0 seq=1' 'span  rank=1  0  5  MPI_Barrier  comm=0 seq=1'
}

@test "truncation is never exit 0" {
	make-trace 100 4 1 | head -c -30 >cut.rp
	make-trace 1000 4 1 | gzip | head -c -9 >cut.rp.gz
	: >empty.rp
	for file in cut.rp cut.rp.gz empty.rp; do
		try -1 "trace-stat --check $file"
		has "$output" 'FAULT     truncation: 1 input was cut short'
		try -2 "trace-stat $file"
		has "$output" 'trace-cat --partial'
	done
	trace-cat -q --partial cut.rp | trace-stat --check
}

@test "property: one span made longer in a healthy trace is found, and no window has a fault" {
	make-trace 3000 2 2 >in.rp
	RANDOM=3
	for _ in {1..10}; do
		awk -F'\t' -v OFS='\t' -v line=$((2 + RANDOM % 2500)) 'NR == line { $4 += 600000 } 1' in.rp >bad.rp
		trace-stat bad.rp | grep 'FAULT     overlapping spans'
		trace-sort bad.rp | trace-stat | grep 'FAULT     overlapping spans'
		skewed-job "$RANDOM" 4 50 hat 0 0 | trace-select --from "$((RANDOM % 40))%" --to "$((50 + RANDOM % 50))%" | trace-stat --check
	done
}

@test "healthy LAMMPS has no fault, and each of its messages has both ends" {
	need_lammps
	mpi 4 trace-run -o run --trace lmp -in "$MELT" -log none >/dev/null
	try 'trace-stat --check run'
	has "$output" '8448 whole, 0 only sent, 0 only received; 162 collectives'
	trace-align run | idtuple-normalize | trace-sort | trace-stat --check | grep 'aligned within'
	trace-select --from 90% run | grep -c ^proc | grep -x 4
}
