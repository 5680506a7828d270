load common

@test "the matcher pairs the same ends in any order and any memory" {
	"$BUILD/test/unit/matcher"
}

# Fails unless each span of a skewed-job starts within its rank's bound of the truth, on rank 0's clock.
within_bounds() {
	awk -F'\t' -v largest="$1" '
		{ split($2, id, /[=\/]/); split($6, attr, /[= ]/) }
		$1 == "proc" { bound[id[2]] = attr[2]; if (attr[2] !~ /^[0-9]+$/ || attr[2] > largest) { print; bad = 1 } }
		$1 == "span" { rank[++n] = id[2]; truth[n] = attr[2]; got[n] = $3; if (id[2] == 0) { last = n; if (!first) first = n } }
		END {
			rate = (got[last] - got[first]) / (truth[last] - truth[first])
			for (i = 1; i <= n; i++) {
				error = got[i] - got[first] - rate * (truth[i] - truth[first])
				if (error > bound[rank[i]] + 3 || -error > bound[rank[i]] + 3) { print "rank", rank[i], "is off by", error; exit 1 }
			}
			exit bad || !n
		}'
}

ping_pong() {
	framed <<-EOF
		proc  rank=0  900  500  -  size=2
		span  rank=0  1000  10  MPI_Send  peer=1 tag=0 comm=0 send=1
		span  rank=0  1010  290  MPI_Recv  peer=1 tag=0 comm=0 recv=1
		span  rank=1  $(($1 + 1050))  50  MPI_Wait  recv=1:0:0:0:8
		span  rank=1  $(($1 + 1200))  10  MPI_Isend  peer=0 tag=0 comm=0 send=1
		future  rank=1  $(($1 + 1400))  7  -  k=v
		prof  rank=1/thread=1  -  5  a  -
	EOF
}

@test "a ping-pong puts a clock in the middle of what is possible, and a right one is left alone" {
	ping_pong 0 | trace-align >right.rp
	diff right.rp - <<<"$(framed <<-'EOF'
		proc  rank=1  -  -  -  clockerr=103
		proc  rank=0  0  500  -  size=2 clockerr=0
		span  rank=0  100  10  MPI_Send  peer=1 tag=0 comm=0 send=1
		span  rank=0  110  290  MPI_Recv  peer=1 tag=0 comm=0 recv=1
		span  rank=1  150  50  MPI_Wait  recv=1:0:0:0:8
		span  rank=1  300  10  MPI_Isend  peer=0 tag=0 comm=0 send=1
		future  rank=1  500  7  -  k=v
		prof  rank=1/thread=1  -  5  a  -
	EOF
	)"
	for offset in -5000 1700000000000000000; do
		ping_pong "$offset" | trace-align | diff - right.rp
	done
	ping_pong 7000 >in.rp
	try 'trace-align -v in.rp'
	says 'rank 1: offset 7000ns, drift 0.000 ppm, within 103ns'
}

@test "without messages it says so, and messages one way still arrive after they left" {
	try "records 'span  rank=0  50  5  a  -' 'span  rank=1  70  5  a  -' | trace-align"
	says 'cannot align the clock of ranks [0-1]'
	framed 'proc  rank='{0,1}'  -  -  -  clockerr=unknown' 'span  rank=0  0  5  a  -' 'span  rank=1  20  5  a  -' | output_is
	ping_pong 0 >in.rp
	records 'span  rank=0  1300  5  MPI_Send  peer=2 tag=0 comm=0 send=1' 'span  rank=2  3  4  MPI_Recv  peer=0 tag=0 comm=0 recv=1' >more.rp
	try 'trace-align in.rp more.rp'
	says 'cannot align the clock of rank [2]: messages or collectives must go both to and from'
	has "$output" "$(records 'span  rank=2  396  4  MPI_Recv')"
	try -2 "records 'prof  rank=0  -  5  a  -' | trace-align"
	says 'found no timed records'
}

@test "collectives that promise no order move nothing" {
	for call in 'MPI_Ibarrier  seq=1 comm=0' 'MPI_Allreduce  bytes=0 seq=1 comm=0' 'MPI_Alltoallv  bytes=8 seq=1 comm=0' 'MPI_Bcast  bytes=8 seq=1 comm=0 root=0' 'MPI_Reduce  bytes=8 seq=1 comm=0 root=1'; do
		records "span  rank=0  0  5  $call" "span  rank=1  900  5  $call" | trace-align -q | grep 'rank=1	900	5'
	done
}

@test "property: injected offsets and drift are recovered within the stated bound" {
	while read -r ranks steps pattern offset ppm largest; do
		for seed in 1 2 3; do
			skewed-job "$seed" "$ranks" "$steps" "$pattern" "$offset" "$ppm" >in.rp
			try -1 'trace-stat --check in.rp'
			try 'trace-align -o out.rp in.rp'
			says_nothing
			within_bounds "$largest" <out.rp
			trace-stat --check out.rp
			[ "$(grep ^span out.rp | cut -f3 | sort -n | first -n 1)" = 0 ]
		done
	done <<-'EOF'
		2 50 h 68000 0 10000
		5 100 r 68000 100 20000
		32 40 h 2000000000 400 500000
		16 40 x 5000 100 100000
		8 100 a 5000 100 50000
		6 100 t 5000 100 50000
		4 60 hat 5000 20000 20000
		100 3 ha 5000 50 2000000
	EOF
}

@test "the result depends on neither the input's order nor the threads, and aligning again changes nothing" {
	skewed-job 4 8 300 hxa 5000 100 >in.rp
	trace-align --threads 1 in.rp | trace-sort >once.rp
	trace-sort in.rp | gzip -1 | trace-align --threads 4 | trace-sort | cmp - once.rp
	same <(trace-align once.rp | grep ^span) <(grep ^span once.rp)
}

@test "a clock that wanders is followed, and one that steps is a finding" {
	skewed-job 5 4 400 ha 5000 50 100 >in.rp
	try 'trace-align -o out.rp in.rp'
	says 'only an estimate'
	trace-stat --check out.rp
	{ ping_pong 0 && ping_pong 0 | sed 's/send=1/send=2/; s/recv=1/recv=2/; /rank=1/s/\t1/\t9/' && ping_pong 0 | sed 's/send=1/send=3/; s/recv=1/recv=3/; /rank=1/s/\t1/\t99/'; } >steps.rp
	try -1 'trace-align steps.rp'
	says 'still end too early'
	has "$output" clockerr=unknown
	has "$output" '1 end'
}

@test "a malformed message is a bad line" {
	for attrs in send=1 send=x:1:0:0:8 recv=1:1:0 'recv=1:1:0:0:8,,' 'seq=-1 comm=0'; do
		framed 'span  rank=1  0  5  a  -' "span  rank=0  0  5  MPI_Barrier  $attrs" >in.rp
		for tool in trace-align trace-stat; do
			try -2 "$tool in.rp"
			says "in.rp:3: ${attrs%%=*}="
		done
	done
}

@test "more messages than fit in memory go to TMPDIR" {
	plain_build_only 'keep what is freed'
	skewed-job 6 4 60000 h 5000 100 >in.rp
	[ "$(peak_kb trace-align --threads 2 -o out.rp in.rp)" -lt 50000 ]
	try 'trace-stat --check out.rp'
	has "$output" '480000 whole, 0 only sent'
	try -2 'TMPDIR=nowhere trace-stat in.rp'
	says nowhere
}

@test "EZTrace's LAMMPS archive, 68 ms apart, comes within 50 us" {
	need_data otf2/eztrace-lammps-melt
	need_otf2
	trace-cat -q -o in.rp "$DATA/otf2/eztrace-lammps-melt"
	try -1 'trace-stat --check in.rp'
	has "$output" 'early collectives: 288 calls'
	try 'trace-align -v -o out.rp in.rp'
	says 'rank 1: offset 692'
	[ "$(grep -o 'clockerr=.*' out.rp | awk -F= '$2 ~ /^[0-9]+$/ && $2 < 50000' | wc -l)" = 4 ]
	trace-select --drop 'EZTrace finalize' out.rp | trace-stat --check
}
