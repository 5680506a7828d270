# Files that change or explode while they are read.
load common

# shrinking FILE SIZE: trace-cat's status, if FILE gets that size while trace-cat waits to write.
shrinking() {
	{ trace-cat --threads 1 "$1" 2>err || echo $? >status; } | { head -c 30000 && truncate -s "$2" "$1" && cat; } >/dev/null
	[ "$(<status)" = 2 ] && grep -E 'shrank|Bad address' err && rm status
}

@test "a file that shrinks while it is read is trouble, also without an end line" {
	make-trace 100000 | grep -v '^#' >typed
	cp typed mapped
	shrinking mapped 3M
	{ head -n 50000 typed | gzip -1 >first && cat first first; } >members
	shrinking members "$(wc -c <first)"
	{ awk '{ print "main;f" NR, 1 }' typed typed && echo '# the end'; } >folded
	shrinking folded -5
}

@test "a gzip bomb is refused at once, and repeated records are none" {
	head -c 16M /dev/zero | tr '\0' '\n' | gzip >part
	cat part{,,,,,,,}{,,,,,,,}{,,,,,,,} >bomb
	mkdir measurement && cp bomb measurement/a-000000-000-a8c02780-7-0.hpcrun.gz
	for command in 'trace-sort bomb' 'trace-cat measurement'; do
		try -2 "$command"
		says 'the gzip data grows past the limit of 500 times its size'
	done
	head -n 100000 <(yes "$(records 'span  rank=0/thread=0  0  5  main;solve;MPI_Allreduce||mpi  bytes=8')") | gzip >part
	try 'cat part{,,,,,,,} | trace-fold'
	has "$output" calls=800000
}

@test "the reader leaves SIGBUS to a program that is not one of our tools" {
	make-trace 40000 >large.rp
	"$BUILD/test/unit/own_signals" large.rp
}
