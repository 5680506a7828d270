load common

# MPI itself leaks.
export ASAN_OPTIONS=detect_leaks=0

# make_run RANKS RECORDS
make_run() {
	mkdir run
	for ((rank = 0; rank < $1; rank++)); do
		seq "$2" | awk -v rank="$rank" '{ printf "span\trank=%d/thread=0\t%d\t1\tstep||region\t-\n", rank, $1 }' |
			trace-cat -o "run/rank-$rank.rp"
	done
}

# Each rank's lines in the order that they came.
by_rank() {
	grep -v '^#' | sort -s -t= -k2,2n
}

@test "each file is read once, whole and in order, whatever the number of ranks" {
	make_run 5 40000
	trace-cat run | by_rank >expected
	trace-gather 'run/rank-%r.rp' | by_rank | cmp - expected
	for ranks in 1 3 8; do
		mpi "$ranks" trace-gather --fanout 2 -o all.rp 'run/rank-%r.rp'
		by_rank <all.rp | cmp - expected
	done
}

@test "ranks that see different directories still give each file once" {
	make_run 4 10
	mkdir -p a/run b/run c
	cp run/rank-[012].rp a/run
	cp run/rank-[23].rp b/run
	mpi 1 -wdir c trace-gather 'run/rank-%r.rp' : -n 2 -wdir a trace-gather 'run/rank-%r.rp' : \
		-n 1 -wdir b trace-gather 'run/rank-%r.rp' | by_rank | cmp - <(trace-cat run | by_rank)
}

@test "the whole pipeline" {
	make_run 4 10
	try "mpi 4 trace-gather 'run/rank-%r.rp' | idtuple-normalize | trace-sort | thresh-report"
	has "$output" '|-> 1.00e-08 sec 100.0% 0.0% 0.0% 100.0% 0.00e+00 10 step [region]'
}

@test "a command runs on each rank, outside the job, and its records get the rank" {
	cat >emit <<-'EOF'
		#!/bin/sh
		printf 'prof\tthread=0\t-\t%s\t%s\n' "$1" "x$OMPI_COMM_WORLD_RANK$PMIX_RANK"
	EOF
	chmod +x emit
	try 'mpi 3 trace-gather -- ./emit 1%r | trace-sort'
	framed 'prof  rank=0/thread=0  -  10  x  -' 'prof  rank=1/thread=0  -  11  x  -' 'prof  rank=2/thread=0  -  12  x  -' | output_is
}

@test "a cut file or a failed command is named, and the rest arrives without an end line" {
	make_run 3 10
	truncate -s -20 run/rank-1.rp
	try -2 "mpi 3 trace-gather 'run/rank-%r.rp'"
	says 'records of rank [1] are missing'
	[ "$(grep -c ^span <<<"$output")" = 29 ]
	lacks "$output" '1 end'
	try -2 "mpi 3 trace-gather -- sh -c 'cat run/rank-0.rp; exit \$((%r == 2))'"
	says 'sh on rank 2: exited with status 1'
	try -2 "trace-gather 'rnu/rank-%r.rp'"
	says 'no file matches'
	try -2 "mpi 2 trace-gather -o /dev/full 'run/rank-%r.rp'"
	says 'No space left'
}

@test "a slow consumer holds the producers up instead of filling memory" {
	plain_build_only 'take memory of their own'
	mkfifo out
	{ sleep 2 && wc -l; } <out >count 3>&- &
	mpi 4 /usr/bin/time -a -o peaks -f %M trace-gather --fanout 2 -o out -- make-trace 700000
	wait $!
	[ "$(cat count)" -gt 2800000 ]
	[ "$(sort -n peaks | tail -n 1)" -lt 50000 ]
}
