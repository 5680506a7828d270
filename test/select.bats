load common

# The records that come out, without their frame, are those on stdin.
gives() {
	try "trace-select $1"
	framed | output_is
}

nested() {
	framed <<-'EOF'
		proc  rank=0  0  110  -  size=1
		span  rank=0/thread=0  10  20  main;step 1||region;MPI_Send|a.c:3|mpi  bytes=8
		span  rank=0/thread=0  5  35  main;step 1||region  -
		span  rank=0/thread=0  50  2  main;step 2||region;MPI_Send|a.c:3|mpi  bytes=8
		span  rank=0/thread=0  45  50  main;step 2||region  -
		span  rank=0/thread=0  0  100  main  -
	EOF
}

# Each thread's own time, calls and bytes by path.
own() {
	trace-fold "$@" | awk -F'\t' '$1 == "prof" {
		key = $2 " " $5 " " ($6 ~ /metric=flops/); sum[key] += $4
		for (n = split($6, attr, /[ =]/); n > 1; n -= 2) { if (attr[n - 1] == "calls") calls[key] += attr[n]; if (attr[n - 1] == "bytes") bytes[key] += attr[n] }
	} END { for (key in sum) if (sum[key] + calls[key]) printf "%s %.0f %d %d\n", key, sum[key], calls[key], bytes[key] }' | sort
}

total() {
	trace-fold "$@" | awk -F'\t' '$1 == "prof" { sum += $4 } END { printf "%.0f\n", sum }'
}

@test "--rank parts rank sets, and refuses to part a stat" {
	framed 'stack  rank=0-9/thread=0  -  -  a  -' 'future  node=3  -  -  -  k=v' 'prof  rank=30  -  1  a  -' >in.rp
	gives '--rank 3-4 --rank 8,20 in.rp' <<-'EOF'
		stack  rank=3-4,8/thread=0  -  -  a  -
		future  node=3  -  -  -  k=v
	EOF
	gives '--rank 3-4,8,20 --invert in.rp' <<-'EOF'
		stack  rank=0-2,5-7,9/thread=0  -  -  a  -
		prof  rank=30  -  1  a  -
	EOF
	framed 'stat  rank=0-3  -  8  a  max=2' >stat.rp
	trace-select --rank 0-5 stat.rp | cmp - stat.rp
	try -2 'trace-select --rank 1 stat.rp'
	says 'stat.rp:2: a stat is a sum over its ranks'
}

@test "--thread, --kind, --match and --min-time keep the process that shares refer to" {
	nested >in.rp
	records 'span  rank=0/thread=1  0  9  w  -' 'span  rank=0/gpustream=1  0  9  k  -' 'future  rank=0/thread=2  -  -  -  -' >more.rp
	printf '%s\n' 'proc  rank=0  0  110  -  size=1' 'span  rank=0/thread=1  0  9  w  -' | gives '--thread 1 in.rp more.rp'
	printf '%s\n' 'proc  rank=0  0  110  -  size=1' 'future  rank=0/thread=2  -  -  -  -' | gives '--kind future,proc in.rp more.rp'
	sed -n '2p; 5,6p' in.rp | gives "--match '^step 2$' in.rp"
	sed -n '2,4p; 6,7p' in.rp | gives '--min-time 20ns in.rp'
	try -1 'trace-select --match a.c in.rp'
	says 'nothing matches'
	has "$output" '1 end'
}

@test "a window clips what crosses it, and each count stays with one piece" {
	framed 'proc  rank=0  0  100  -  size=1' 'span  rank=0  10  80  MPI_Sendrecv  bytes=8 send=1:1:0:0:8 recv=1:1:0:0:8 seq=2 open=1 k=v' \
		'span  rank=0  30  0  at-from  -' 'span  rank=0  60  0  at-to  -' 'sample  rank=1  59  500  f  metric=flops' >in.rp
	gives '--from 30 --to 60ns in.rp' <<-'EOF'
		proc  rank=0  30  30  -  size=1
		span  rank=0  30  30  MPI_Sendrecv  k=v calls=0
		span  rank=0  30  0  at-from  -
		sample  rank=1  59  500  f  metric=flops
	EOF
	gives '--from +20ns --to 62.5% --invert <(cat in.rp)' <<-'EOF'
		proc  rank=0  0  30  -  size=1
		proc  rank=0  60  40  -  size=1
		span  rank=0  10  20  MPI_Sendrecv  bytes=8 send=1:1:0:0:8 k=v
		span  rank=0  60  30  MPI_Sendrecv  recv=1:1:0:0:8 open=1 k=v calls=0
		span  rank=0  60  0  at-to  -
	EOF
	trace-select --from 0% --to 100% in.rp | cmp - in.rp
	try -1 'trace-select --from 1s in.rp'
	try -1 'trace-fold in.rp | trace-select --kind prof --to 1s'
	says 'totals, which have no timestamps'
	try -2 'trace-fold in.rp | trace-select --to 50%'
	says 'found no span or sample records'
}

@test "samples without a value keep their length when their neighbours go" {
	framed 'sample  rank=0  0  -  a  -' 'sample  rank=1  1  -  a  -' 'sample  rank=0  10  -  b  -' 'sample  rank=0  30  -  a  -' 'sample  rank=0  35  7  b  -' >in.rp
	printf '%s\n' 'sample  rank=0  0  10  a  -' 'sample  rank=0  30  5  a  -' 'sample  rank=1  1  0  a  -' | gives '--match a in.rp'
	printf '%s\n' 'sample  rank=0  5  5  a  -' 'sample  rank=0  10  2  b  -' | gives '--from 5 --to 12 in.rp'
	try -2 'trace-select --match a in.rp in.rp'
	says 'in.rp:2: samples without a value last until the next'
	says trace-sort
}

@test "--under, --drop, --depth and --rename" {
	nested >in.rp
	gives "--rename ' [0-9]+\$=' --under step in.rp" <<-'EOF'
		proc  rank=0  0  110  -  size=1
		span  rank=0/thread=0  10  20  step||region;MPI_Send|a.c:3|mpi  bytes=8
		span  rank=0/thread=0  5  35  step||region  -
		span  rank=0/thread=0  50  2  step||region;MPI_Send|a.c:3|mpi  bytes=8
		span  rank=0/thread=0  45  50  step||region  -
	EOF
	for fold in cat trace-fold; do
		diff <($fold in.rp | trace-select --drop ^step | own) - <<-'EOF'
			rank=0/thread=0 main 0 78 1 0
			rank=0/thread=0 main;MPI_Send|a.c:3|mpi 0 22 2 16
		EOF
		diff <($fold in.rp | trace-select --depth 2 --rename 'step [0-9]+=step' | own) - <<-'EOF'
			rank=0/thread=0 main 0 15 1 0
			rank=0/thread=0 main;step||region 0 85 2 0
		EOF
	done
	try -1 'trace-select --match MPI --depth 1 in.rp'
	says 'time is lost with the spans below main'
}

@test "reshaping knows each kind's path, and new names are escaped" {
	framed 'peak  rank=0  -  64  a;b;x  space=Host' 'coll  rank=0  -  1  a  comm=0' 'var  rank=0  -  -  a;b  name=i' \
		'sample  rank=0  0  3  a  -' 'stack  rank=0  -  -  a;b;c\x3bd  -' 'future  rank=0  -  -  a;b  -' >in.rp
	gives "--drop '^[ab]\$' --rename '(c);(d)=\\2|\\1' in.rp" <<-'EOF'
		peak  rank=0  -  64  x  space=Host
		coll  rank=0  -  1  a  comm=0
		sample  rank=0  0  3  ??  -
		stack  rank=0  -  -  d\x7cc  -
		future  rank=0  -  -  a;b  -
	EOF
	records 'prof  rank=0  -  1  a1b22  -' >names.rp
	echo 'prof  rank=0  -  1  NaNbN  -' | gives "--rename '[0-9]*=N' names.rp"
	records 'prof  rank=0  -  1  \x2d  -' | gives "--rename '.*=-' names.rp"
	nested | trace-fold --ranks >stat.rp
	trace-select --depth 1 stat.rp | thresh-report | grep main
	try -2 'trace-select --rename step.*=step stat.rp'
	says 'hold maxima'
}

@test "mistakes on the command line are named" {
	while IFS=: read -r options cause; do
		try -2 "trace-select $options </dev/null"
		says "$cause"
	done <<-'EOF'
		--rank 3-1:a set of numbers
		--match '(':an extended regular expression
		--rename step:REGEX=NAME
		--rename 'a=\1':groups of its REGEX
		--invert --depth 1:--invert needs
		--from 2s --to 1s:--from is after --to
		--kind '':kinds like
	EOF
}

@test "property: a selection and its inverse hold every record once" {
	for seed in 1 2 3; do
		random-records "$seed" 3000 >in.rp
		for options in '--rank 2-5,9' '--thread 0,7' '--kind span,future' '--match f1' '--min-time 2ns' '--rank 0-7 --thread 1-9 --match f2 --kind prof,sample'; do
			# shellcheck disable=SC2086
			same <({ trace-select $options in.rp && trace-select --invert $options in.rp; } | grep -v '^#' | sort) <(sort in.rp)
		done
	done
}

@test "property: adjacent windows, and a window and its inverse, add up to the run" {
	make-trace 6000 3 2 >spans.rp
	random-records 4 3000 costs | grep -E '^(sample|proc)' | awk -F'\t' -v OFS='\t' '$6 == "-" { $4 = "-" } 1' >samples.rp
	RANDOM=8
	for file in spans.rp samples.rp; do
		for _ in 1 2 3; do
			a=$((1 + RANDOM % 49))% b=$((50 + RANDOM % 50)).3%
			trace-select --to "$a" "$file" >1.rp
			trace-select --from "$a" --to "$b" "$file" >2.rp
			trace-select --from "$b" "$file" >3.rp
			same <(own 1.rp 2.rp 3.rp) <(own "$file")
			same <(trace-select --invert --from "$a" --to "$b" "$file" | own - 2.rp) <(own "$file")
			[ "$(total 2.rp)" -lt "$(total "$file")" ]
		done
	done
}

@test "property: reshaping keeps the total, and gives the same before and after folding" {
	make-trace 6000 3 2 >in.rp
	for options in '--depth 1' '--depth 2' '--drop ^(halo|dot|MPI_.*)$' '--rename ^s.*=s' '--drop solve --depth 2 --rename o=0'; do
		read -ra words <<<"$options"
		trace-select "${words[@]}" in.rp | total | same - <(total in.rp)
		same <(trace-select "${words[@]}" in.rp | own) <(trace-fold in.rp | trace-select "${words[@]}" | own)
	done
	[ "$(trace-select --under solve in.rp | total)" = "$(awk -F'\t' '$5 ~ /solve..region$/ { sum += $4 } END { printf "%.0f", sum }' in.rp)" ]
}

@test "memory follows neither the input nor its number of paths" {
	plain_build_only 'keep what is freed'
	awk 'BEGIN { for (i = 0; i < 400000; i++) printf "span\trank=0\t%d\t1\tmain;step %d of a long run, with a name to match\t-\n", i, i }' >in.rp
	[ "$(peak_kb trace-select --threads 2 --from 10% --rename ' [0-9]+=' <(cat in.rp))" -lt 30000 ]
}

@test "the names of threads go with their records" {
	framed 'label  rank=0/thread=1  -  -  worker  -' 'span  rank=0/thread=1  0  9  w  -' >in.rp
	trace-select --match '^w$' --from 0 in.rp | cmp - in.rp
}

@test "a stream with carriage returns for line ends is not one long comment" {
	try -2 "nested | tr '\n' '\r' | trace-select"
	says 'stdin:1: a carriage return is in the middle of a line'
}

@test "all tools agree on where a trace ends, whatever other metrics there are" {
	records 'span  rank=0  0  60  a' 'span  rank=0  60  40  b' 'sample  rank=0  1000  5  c  metric=cycles' >in.rp
	try 'trace-stat in.rp'
	has "$output" 'from 0ns to 100ns'
	try 'stack-merge --at 70% in.rp'
	has "$output" 'b()'
	try 'trace-select --kind span --from 50% in.rp'
	framed 'span  rank=0  50  10  a  calls=0' 'span  rank=0  60  40  b  -' | output_is
	try 'trace-plot timeline in.rp'
	has "$output" '100 ns'
}

@test "when nothing matches, a number without a unit is explained" {
	records 'span  rank=0  1000  5000  a' >in.rp
	try -1 'trace-select --to 2 in.rp'
	says 'means nanoseconds in --from and --to'
	try -1 'trace-select --min-time 2 in.rp'
	says 'means seconds in --min-time'
	try -1 'trace-select --min-time 2s in.rp'
	# shellcheck disable=SC2154
	lacks "$stderr" 'without a unit'
}

@test "--depth and --drop warn when overlapping spans would change a total" {
	records 'span  rank=0  0  100  a  -' 'span  rank=0  0  80  a;b  -' 'span  rank=1  10  80  a;c  -' >nested.rp
	sed s/rank=1/rank=0/ nested.rp >overlapping.rp
	for options in '--depth 1' '--drop b'; do
		try "trace-select $options nested.rp"
		says_nothing
		try "trace-select $options overlapping.rp"
		says 'overlapping.rp:3: spans of one thread overlap'
	done
}
