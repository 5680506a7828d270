load common

# archive NAME: the archive a/NAME.otf2, from the script on stdin.
archive() {
	need_otf2
	otf2-archive a "$1"
}

pair() {
	archive "$1" <<-'EOF'
		clock 1000000000 0
		thread 0 0
		thread 1 1
		world 0 1
		0 1 enter work
		0 5 leave work
		1 2 enter work
		1 9 leave work
	EOF
}

@test "regions, messages and collectives get world ranks, whatever the locations are" {
	archive traces <<-'EOF'
		clock 2000000000 7000000000000000
		thread 900 0
		thread 5 1
		thread 4 1
		gpu 6 1
		thread 77 2
		world 900 5 77
		comm 8 2 0
		comm 9 1
		inter 10 8 9
		900 7000000000000000 call main(int, char**)
		900 7000000000000020 enter MPI_Send
		900 7000000000000022 send 0 8 3 64
		900 7000000000000040 leave MPI_Send
		900 7000000000000040 enter mpi_sendrecv_
		900 7000000000000042 send 1 0 4 8
		900 7000000000000044 recv 0 10 5 16
		900 7000000000000060 leave mpi_sendrecv_
		900 7000000000000060 enter MPI_Bcast
		900 7000000000000062 collective 0 8 0 4
		900 7000000000000080 leave MPI_Bcast
		900 7000000000000090 send 0 8 3 32
		900 7000040000000000 return main(int, char**)
		77 7000000000000000 post
		77 7000000000000000 enter MPI_Waitall
		77 7000000000000096 irecv 1 8 3 64
		77 7000000000000098 irecv 1 8 3 32
		77 7000000000000100 leave MPI_Waitall
		5 7000000000000030 isend 1 10 5 1
		4 7000000000000010 isend 1 10 5 16
		6 7000000000000002 enter a;b
		6 7000000000000004 leave a;b
	EOF
	try 'trace-cat a'
	says_nothing
	framed <<-'EOF' | output_is
		span  rank=0/thread=0  10  10  main(int, char**)|app.c:7;MPI_Send||mpi  bytes=64 peer=2 tag=3 comm=9 send=1
		span  rank=0/thread=0  20  10  main(int, char**)|app.c:7;MPI_Sendrecv||mpi  bytes=8 peer=1 tag=4 comm=0 send=1 recv=1:1:5:11:16
		span  rank=0/thread=0  30  10  main(int, char**)|app.c:7;MPI_Bcast||mpi  bytes=4 comm=9 root=2 seq=1
		span  rank=0/thread=0  45  0  main(int, char**)|app.c:7;MPI_Send||mpi  bytes=32 peer=2 tag=3 comm=9 send=2
		span  rank=0/thread=0  0  20000000000  main(int, char**)|app.c:7  -
		proc  rank=0  0  20000000000  -  size=3 host=nid001
		span  rank=1/gpustream=0  1  1  a\x3bb||region  -
		span  rank=1/thread=1  5  0  MPI_Send||mpi  bytes=16 peer=0 tag=5 comm=11 send=1
		span  rank=1/thread=0  15  0  MPI_Send||mpi  bytes=1 peer=0 tag=5 comm=11 send=2
		proc  rank=1  1  14  -  size=3 host=nid001
		span  rank=2/thread=0  0  50  MPI_Waitall||mpi  recv=1:0:3:9:64,2:0:3:9:32
		proc  rank=2  0  50  -  size=3 host=nid001
	EOF
}

@test "improper nesting, lost ends and lost receives are told, and cost nothing else" {
	archive traces <<-'EOF'
		clock 1000000000 0
		thread 0 0
		thread 1 1
		world 0 1
		0 1 leave early
		0 2 enter Working
		0 3 post
		0 3 enter MPI_Recv
		0 4 recv 0 0 0 8
		0 4 leave MPI_Recv
		0 5 enter finalize
		0 6 leave Working
		0 7 enter never
		0 9 leave finalize
	EOF
	try 'trace-cat a | grep ^span | cut -f3-'
	records <<-'EOF' | output_is
		3  1  Working||region;MPI_Recv||mpi  bytes=8 peer=0 tag=0 comm=0
		2  4  Working||region  -
		5  4  finalize||region  -
		7  2  never||region  open=1
	EOF
	says_lines 3
}

@test "an archive is found by its anchor under any name, or by a directory" {
	pair odd.name
	trace-cat a/odd.name.otf2 >expected
	grep -c ^span expected | grep -x 2
	mkdir tmp
	for operand in a a/ a/odd.name; do
		trace-cat "$operand" | cmp - expected
	done
	try -2 'trace-sort a'
	says 'looks like an OTF2 archive; read it with trace-cat'
	try -2 'cat a/odd.name.otf2 | trace-cat'
	says 'cannot come through a pipe'
	cp a/odd.name.otf2 a/copy.otf2
	try -2 'trace-cat a'
	says 'several OTF2 archives'
	gzip <a/odd.name.otf2 >a/anchor
	for operand in a/copy.otf2 a/anchor; do
		TMPDIR=tmp trace-cat "$operand" | cmp - expected
	done
	rmdir tmp
}

@test "an archive that is cut short or lacks a part never ends well" {
	pair eztrace_log
	export ASAN_OPTIONS+=:detect_leaks=0 # The library leaks when it cannot read an anchor.
	mv a good
	for file in eztrace_log.otf2 eztrace_log.def eztrace_log/1.evt eztrace_log/1.def; do
		size=$(wc -c <"good/$file")
		for keep in 0 19 $((size / 2)) $((size - 9)); do
			rm -rf a && cp -r good a && truncate -s "$keep" "a/$file"
			try -2 'trace-cat a'
			says_lines 1
			says a/eztrace_log
		done
	done
	cp -r good/* a
	rm a/eztrace_log/1.evt
	try 'trace-cat --partial a | grep -c ^span'
	[ "$output" = 1 ]
	says '1.evt: incomplete input: the file is missing'
	rm a/eztrace_log.* a/*/*.evt
	try -2 'trace-cat a'
	says 'has no anchor file, as when the program is killed'
}

@test "real archives match their expected figures, to a nanosecond a call" {
	need_data otf2
	need_otf2
	for name in scorep-ping-pong eztrace-lammps-melt; do
		trace-cat -q "$DATA/otf2/$name" >"$name.rp"
		awk -F'\t' -v slack="$([ $name = scorep-ping-pong ] && echo 1 || echo 0)" '
		NR == FNR && $1 == "span" { sub(/.*;/, "", $5); sub(/\|.*/, "", $5); key = substr($2, 6) + 0 FS $5; rows += !calls[key]++; ns[key] += $4 }
		NR > FNR && FNR > 1 { key = $1 FS $2; rows--; if (calls[key] != $3 || (ns[key] - $4) ^ 2 > (slack * $3) ^ 2) { print; bad = 1 } }
		END { exit bad || rows }' "$name.rp" "$DATA/otf2/$name/expected.tsv"
	done
	[ "$(grep -c ' comm=0 send=' eztrace-lammps-melt.rp)" = 8136 ]
	[ "$(trace-export --to chrome scorep-ping-pong.rp | grep -c '"ph":"f"')" = 16 ]
}
