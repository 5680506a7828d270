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

# The rank, thread and function names of each stack.
names() {
	trace-cat "$@" | awk -F'\t' '$1 == "stack" { gsub(/\|[^;]*/, "", $5); print $2, $5 ($6 == "-" ? "" : " " $6) }'
}

two_threads() {
	printf '%s\n' '(gdb) thread apply all bt' 'Thread 1.2 (Thread 0x7f (LWP 8) "app"):' '#0  0x10 in poll () from /libc.so' \
		'#1  0x20 in worker () at a.c:2' 'Thread 1.1 (Thread 0x7e (LWP 7) "app"):' '#0  0x30 in read () from /libc.so' \
		'#1  0x40 in solve (n=1) at a.c:5' '#2  0x50 in main () at a.c:9'
}

@test "printing a part of a stack again changes nothing" {
	try '{ two_threads; printf "%s\n" "(gdb) thread 2" "[Switching to thread 2 (Thread 0x7f (LWP 8))]" "#0  0x10 in poll () from /libc.so" \
		"(gdb) thread apply 1 bt 1" "Thread 1 (LWP 7):" "#0  0x30 in read () from /libc.so" "(More stack frames follow...)" \
		"(gdb) up" "#1  0x20 in worker () at a.c:2"; } | names'
	printf '%s\n' 'thread=0:7 main;solve;read' 'thread=1:8 worker;poll' | output_is
	says_nothing
}

@test "another stack of a thread is a later snapshot or another process, and is said" {
	try '{ two_threads; printf "%s\n" "(gdb) c" Continuing. "Thread 1 \"app\" received signal SIGSEGV, Segmentation fault." \
		"(gdb) bt" "#0  main () at a.c:10"; } | tee gdb.txt | names'
	printf '%s\n' 'thread=0:7 main;solve;read' 'thread=1:8 worker;poll' 'thread=0 main fault=1 snap=1' | output_is
	says 'reports show only the last'
	has "$(trace-cat -q gdb.txt)" 'pid=7 state=killed cause=signal signal=SIGSEGV snap=1'
	try "two_threads | sed 's/Thread 1.2/Thread 2.1/' | names"
	printf '%s\n' 'rank=1/thread=0:8 worker;poll' 'rank=0/thread=0:7 main;solve;read' | output_is
	says 'numbered ranks [0-1] itself'
	try "printf '(gdb) bt\n#0  0x%s in f ()\n#1  main () at a.c:1\n' 7010 8010 | names"
	printf '%s\n' 'rank=0/thread=0 main;f' 'rank=1/thread=0 main;f' | output_is
}

@test "stacks that are not whole are kept and marked" {
	try '{ echo "#3  0x60 in f ()"; echo "#4  0x70 in start_thread ()"; two_threads; } | names'
	has "$output" 'thread=2 start_thread;f'
	says 'stdin:1: a stack lacks its innermost frames'
	try "printf '%s\n' '#0  f ()' '(More stack frames follow...)' '(gdb) frame 2' '#2  g ()' 'File \"a.py\", line 1, in h' | names"
	output_is <<<'thread=0 <unknown callers>;g;<missing frames>;f'
	says 'frames are missing in the middle'
	says 'stdin:5: left out a line that looks like a frame'
}

@test "wrapped frames and a pager's prompt, wherever it stands" {
	local frame='#0  0x10 in launch (n=1, s=0x2) at /src/Launch.hpp:439' prompt i
	printf '%s\n' "$frame" '#1  0x20 in ?? () from /lib/x.so' >clean
	for prompt in '--Type <RET> for more, q to quit, c to continue without paging--' '---Type <return> to continue, or q <return> to quit---'; do
		for ((i = 0; i <= ${#frame}; i += 6)); do
			printf '%s\n' "${frame:0:i}$prompt" "${frame:i}" '#1  0x20 in ?? ()' '   from /lib/x.so' | trace-cat -f gdb | same - <(trace-cat clean)
		done
	done
	printf '%s\n' '#0  0x10 in lau' 'nch (n=1,' 's=0x2)' 'at /src/Lau' 'nch.hpp:439' '#1  0x20 in ?? ()' 'from /lib/x.so' |
		trace-cat | same - <(trace-cat clean)
}

@test "random commands to a real gdb in a narrow terminal give the stacks of one plain backtrace" {
	need gdb
	need_ptrace
	start_job 3 "$APPS/hang"
	hangs() { stack-grab -q --job "$JOB" >stacks.rp 2>/dev/null && grep -q 'rank=0/.*exchange' stacks.rp; }
	eventually hangs
	pid=$(sed -nE 's/^proc.*rank=0\t.* pid=([0-9]+).*/\1/p' stacks.rp)
	kill -STOP "$pid"
	commands=(bt 'bt 2' 'bt -2' 'bt full 3' up down 'up 2' 'frame 0' 'frame 3' 'thread 1' 'thread 2' thread 'info threads'
		'info frame' 'info locals' list 'thread apply 2 bt 1' 'thread apply all bt 2' 'thread apply all frame 1')
	RANDOM=${SEED:-1}
	for ((i = 0; i < 60; i++)); do
		[ "$i" != 30 ] || echo 'thread apply all bt'
		echo "${commands[RANDOM % ${#commands[@]}]}"
	done >typed
	gdb=(gdb -q -nx -iex 'set confirm off' -iex 'set debug-file-directory' -p "$pid")
	TERM=xterm timeout 120 type-to-gdb 50 9 "${gdb[@]}" <typed >narrow.txt
	grep -q 'Type <' narrow.txt
	"${gdb[@]}" -batch -ex 'thread apply all bt' >plain.txt 2>&1
	try 'trace-cat narrow.txt | grep ^stack'
	says_nothing
	trace-cat plain.txt | grep ^stack | output_is
	has "$output" 'exchange|hang.c:'
}

@test "colours, CRLF, a BOM, gzip, prefixes and no final newline change nothing" {
	gdb_log | first -n 7 >clean
	trace-cat --rank 5 clean >expected
	{ printf '\357\273\277' && sed 's/$/\r/; s/PMPI_Recv/\x1b[33m&\x1b[m/' clean; } | gzip | trace-cat --rank 5 | diff expected -
	tr '\n' '\r' <clean | trace-cat --rank 5 | diff expected -
	sed 's/^#3 /#3\xc2\xa0/' clean | trace-cat --rank 5 | diff expected -
	head -c -1 clean | trace-cat --rank 5 | diff expected -
	for prefix in ' 5: ' '[5] ' '[1,5]<stdout>:' '[prterun-n1-7@1,5]<stdout>: ' '[1,5][n1:77]<stdout>: ' \
		'[Tue Dec 29 05:27:42 2026][5]<stdout>: ' 'Tue Dec  1 05:26:11 2026[1,5]<stdout>:' 'nid01.example.org 5: ' 'fAb3xYz9: 5: ' \
		'12:  5: ' '12: [5] ' '2026-01-02T03:04:05.1234567Z 5: ' 'job\tRun it\t2026-01-02T03:04:05.1Z 12: x1c0 5: ' \
		'[2026-01-02T03:04:05.123Z] [5] ' '03:04:05  5: ' '2026-01-02T03:04:05.123456Z 01O 5: '; do
		sed "s/^/$prefix/" clean | trace-cat | diff expected -
	done
	{ echo 'Test command: /bin/app' && cat clean; } | sed 's/^/12: /' | trace-cat --rank 5 | diff expected -
	for end in '' '\x00'; do
		sed 's/</\&lt;/g; s/>/\&gt;/g; s/.*/<stdout rank="5">&\&#010;'"$end"'<\/stdout>/' clean | trace-cat -f gdb | diff expected -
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

@test "several processes without ranks are never one rank" {
	gdb_log >a
	gdb_log | sed s/41/42/ >b
	try -2 'trace-cat a b'
	says 'their ranks are unknown'
	try 'cat a b | trace-cat | grep ^proc'
	records 'proc  rank=0  -  -  -  pid=41 numbered=1' 'proc  rank=1  -  -  -  pid=42 numbered=1' | output_is
	says 'numbered ranks [0-1] itself'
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
