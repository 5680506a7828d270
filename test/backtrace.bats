load common

gdb_log() {
	cat <<-'EOF'
		Attaching to process 41
		(gdb) #0  0x00007f0000001135 in PMPI_Recv () from /lib/libmpi.so.40
		#1  ns::f<void (int)>::operator() (this=0x1, s=s@entry=0x2 "a, b=c) at x", v=std::vector of length 2, capacity 2 = {...})
		    at ../src/a.cpp:4
		        n = {a = 1, b = 2}
		#2  <signal handler called>
		#3  0x0000550000002abc in ?? ()
		(gdb) up
		#1  ns::f<void (int)>::operator() (this=0x1) at ../src/a.cpp:4
	EOF
}

@test "a gdb log with prompts, wrapped lines and awkward arguments" {
	try 'gdb_log | trace-cat --rank 5'
	path='??|@abc;<signal handler called>;ns::f<void (int)>::operator()|a.cpp:4'
	framed <<-EOF | output_is
		proc  rank=5  -  -  -  pid=41
		stack  rank=5/thread=0  -  -  $path;PMPI_Recv|libmpi.so.40@135  -
		var  rank=5/thread=0  -  -  $path  name=this val=0x1 scope=param
		var  rank=5/thread=0  -  -  $path  name=s val=0x2\\x20"a,\\x20b=c)\\x20at\\x20x" scope=param
		var  rank=5/thread=0  -  -  $path  name=v val=std::vector\\x20of\\x20length\\x202,\\x20capacity\\x202\\x20=\\x20{...} scope=param
		var  rank=5/thread=0  -  -  $path  name=n val={a\\x20=\\x201,\\x20b\\x20=\\x202} scope=local
	EOF
}

@test "colours, CRLF, a BOM, gzip, prefixes and no final newline change nothing" {
	gdb_log | first -n 7 >clean
	trace-cat --rank 5 clean >expected
	{ printf '\357\273\277' && sed 's/$/\r/; s/PMPI_Recv/\x1b[33m&\x1b[m/' clean; } | gzip | trace-cat --rank 5 | diff expected -
	tr '\n' '\r' <clean | trace-cat --rank 5 | diff expected -
	sed 's/^#3 /#3\xc2\xa0/' clean | trace-cat --rank 5 | diff expected -
	head -c -1 clean | trace-cat --rank 5 | diff expected -
	for prefix in ' 5: ' '[5] ' '[1,5]<stdout>:' '[prterun-n1-7@1,5]<stdout>: '; do
		sed "s/^/$prefix/" clean | trace-cat | diff expected -
	done
}

@test "tags in mid-line part interleaved ranks" {
	cat >tagged <<-'EOF'
		[1,0]<stdout>:TID 7:
		[1,0]<stdout>:#0  0x00007f00[1,1]<stdout>:TID 8:
		mpirun chatters
		[1,1]<stdout>:#0  0x0000000000000aaa g[1,1]<stderr>:noise
		[1,0]<stdout>:00000bbb f
	EOF
	try 'trace-cat tagged | grep ^stack'
	records 'stack  rank=0/thread=0:7  -  -  f|@bbb  -' 'stack  rank=1/thread=0:8  -  -  g|@aaa  -' | output_is
}

@test "several processes without ranks are an error, never one rank" {
	gdb_log >a
	gdb_log | sed s/41/42/ >b
	for command in 'trace-cat a b' 'cat a b | trace-cat'; do
		try -2 "$command"
		says 'nothing tells their ranks'
	done
	try -2 'trace-cat --rank 1 a b'
	says 'a second process is given rank 1'
	try -2 'stack-merge a'
	says 'looks like a backtrace from gdb; read it with trace-cat'
}

@test "a rank whose debugger failed is named" {
	echo 'ptrace: No such process.' >rank0.txt
	gdb_log >rank1.txt
	: >rank02.txt
	try "trace-cat 'rank%r.txt' | stack-merge"
	says 'no stack in the file of ranks [0,2]'
	has "$output" 'No stack (unreadable): ranks [0,2]'
}

@test "a lost or cut frame is a bad line" {
	try -2 "gdb_log | sed '/^#2/d' | trace-cat"
	says 'stdin:6: frames are missing'
	try -2 'gdb_log | first -c 120 | trace-cat'
	says 'stdin:3: the frame is not'
	try -2 "printf '0:main() at a.c:1\n0:garbage\n' | trace-cat"
	says 'stdin:2: the line is not RANK:FUNCTION'
}

@test "padb's own lines give padb's tree" {
	try "printf '1:main() at a.c:1\n0:main() at a.c:1\n1:f() at ?:?' | trace-cat"
	framed 'stack  rank=1/thread=0  -  -  main|a.c:1;f  -' 'stack  rank=0/thread=0  -  -  main|a.c:1  -' | output_is
	need_data padb
	trace-cat "$DATA/padb/pingping-17.txt" | stack-merge | cmp - "$DATA/padb/pingping-17.tree"
}

# answers PROGRAM REGEX: each tool's capture of PROGRAM gives a tree that, on one line, matches.
answers() {
	for capture in "$DATA/stacks/$1"/*; do
		[ ! -d "$capture" ] || capture+='/rank%r.txt'
		trace-cat "$capture" | outline --mpi-frames none | sed -E 's/\(\) at [^ ]*(:[0-9]+)$/\1/; s/\(\) at .*//' | xargs >tree
		grep -qE "$2" tree || fail "$capture:" "$(<tree)"
	done
}

@test "every real capture gives the known answer" {
	need_data stacks
	answers recvcycle '\[0-1\] main(:10)? exchange(:4)? PMPI_Recv \[2-16\] main(:11)? sync_all(:7)? PMPI_Barrier Odd.*Hidden: 34'
	answers stripped '\[0-1\] \?\? PMPI_Recv \[2-3\] \?\? PMPI_Barrier Hidden'
	answers fortran '\[0-1\] (fhang:15|MAIN__) halo::swap(:6)? PMPI_Recv \[2-3\] (fhang:16|MAIN__) PMPI_Barrier Hidden'
	answers cxx-omp '\[0-1,3\] main(:16)? PMPI_Barrier \[2\] main(:15)? app::Grid<double>::operator\(\)(:10)? .* std::mutex::lock'
	answers lammps-stop '\[0,3\] \S*reverse_comm PMPI_Wait \[1-2\] \S*reverse_comm PMPI_Send \[4-7\] \S* \S*forward_comm PMPI_Send'
}

@test "trace-cat does not advise itself" {
	printf '%s\n' 'Thread 1 (LWP 7):' '#0  main () at app.c:3' >bt.txt
	try -2 'trace-cat --format rp bt.txt'
	says_exactly 'trace-cat: bt.txt: looks like a backtrace from gdb; leave out --format'
}
