# shellcheck disable=SC2119,SC2120,SC2154,SC2210
load common

# For each process, how it ended, and then the names and lines of each stack.
summary() {
	trace-cat "$@" | awk -F'\t' '{ gsub(/\|[^;:]*(@|\+0x)[0-9a-f]+/, "", $5); gsub(/\\x20/, " ", $6); sub(/^rank=/, "", $2) }
		$1 == "proc" { sub(/state=[a-z]* /, "", $6); print $2, $6 } $1 == "stack" { print $2, $5 ($6 == "-" ? "" : " " $6) }'
}

# intel MESSAGE ROUTINE...
intel() {
	echo "forrtl: $1"
	echo 'Image              PC                Routine            Line        Source             '
	for routine in "${@:2}" MAIN__; do
		printf 'model.exe          %016X  %-18s %8d  m.F90\n' $((0x401000 + 16 * ${#routine})) "$routine" ${#routine}
	done
	echo 'libc-2.17.so       00007F0000000555  __libc_start_main     Unknown  Unknown'
	echo 'model.exe          0000000000412DA9  Unknown               Unknown  Unknown'
}

# gnu ROUTINE...
gnu() {
	local i=0
	printf '%s\n' 'Program received signal SIGFPE: Floating-point exception - erroneous arithmetic operation.' '' 'Backtrace for this error:'
	for routine in "$@" main; do
		printf '#%d  0x55%x in %s\n\tat /src/m.f90:%d\n' $((i++)) $((0x1000 + ${#routine})) "$routine" ${#routine}
	done
}

python() {
	printf '%s\n' 'Traceback (most recent call last):' '  File "/w/run.py", line 9, in <module>' '    step()' \
		"  File \"/usr/lib/python3.11/x.py\", line 4, in ${1:-step}" '    raise E()' '    ^^^^^^^^^' 'ValueError: boom'
}

# shuffle SEED FILE...: their lines, each file's in order, with the name of its file if LABEL is set.
shuffle() {
	awk -v seed="$1" -v label="${LABEL:-}" '{ line[FILENAME, ++count[FILENAME]] = $0; slot[n++] = FILENAME }
		END { srand(seed); while (n) { i = int(rand() * n); f = slot[i]; slot[i] = slot[--n]
			print (label ? f ": " : "") line[f, ++done[f]]; if (rand() < 0.1) print "step", n, "residual 0.5" } }' "${@:2}"
}

@test "each form gives its frames and its cause" {
	{
		intel 'severe (174): SIGSEGV, segmentation fault occurred' halo | sed 's/^/0: /'
		intel 'error (78): process killed (SIGTERM)' halo | sed 's/^/1: /'
		gnu grid | sed 's/^/2: /'
		python | sed 's/^/[rank3]: /'
		cat <<-'EOF'
			4: [n1:70] *** Process received signal ***
			4: [n1:70] Signal: Bus error (7)
			4: [n1:70] Failing at address: 0x18
			4: [n1:70] [ 0] /lib64/libpthread.so.0(+0x12b20)[0x7f0000012b20]
			4: [n1:70] [ 1] ./app(fill+0x16)[0x401020]
			4: [n1:70] [ 2] ./app(+0x1030)[0x401030]
			5: [n1:71   :0:71] Caught signal 11 (Segmentation fault: address not mapped to object at address (nil))
			5: ==== backtrace (tid:     71) ====
			5:  0  /lib/libucs.so.0(ucs_handle_error+0x2e4) [0x7f0000001010]
			5:  1  /lib/libc.so.6(+0x3c050) [0x7f000003c050]
			5:  2 0x0000000000401020 fill()  /src/app.c:12
			6: Assertion failed in file src/mpid/ch4.c at line 5: n > 0
			6: /lib/libmpi.so.12(MPL_backtrace_show+0x1c) [0x7f0000001010]
			6: ./app() [0x401030]
			[7]PETSC ERROR: --------------------- Error Message ---------------
			[7]PETSC ERROR: Argument out of range
			[7]PETSC ERROR: See https://petsc.org/release/faq/ for trouble shooting.
			[7]PETSC ERROR: #1 MatSetValues() line 44 in /src/matrix.c
			[7]PETSC ERROR: #2 main() at ex1.c:70
			8: Fatal Python error: Segmentation fault
			8: Thread 0x00007f01 (most recent call first):
			8:   File "run.py", line 2 in work
			8: Current thread 0x00007f02 (most recent call first):
			8:   File "run.py", line 9 in <module>
			9: Process 72: python run.py
			9: Thread 72 (idle): "MainThread"
			9:     poll (libc.so.6)
			9:     step (run.py:4)
			9: program output (run.py:1)
			10: * thread #1, name = 'app', stop reason = signal SIGSEGV: invalid address (fault address: 0x0)
			10:     frame #0: 0x0000000000401010 app`main [inlined] fill(p=0x0) at app.c:3:7
			10: (lldb) bt
			10: * thread #1, name = 'app', stop reason = signal SIGSEGV: invalid address (fault address: 0x0)
			10:   * frame #0: 0x0000000000401010 app`main [inlined] fill(p=0x0) at app.c:3:7
			10:     frame #1: 0x0000000000401030 app`main + 12
			10:     frame #2: 0x0000000000401050 app`start(f=(app`main at app.c:5:11), n=1) at start.c:58:16 [opt]
			10: (lldb) f 0
			10: frame #0: 0x0000000000401010 app`main [inlined] fill(p=0x0) at app.c:3:7
			[n2:mpi_rank_11][error_sighandler] Caught error: Segmentation fault (signal 11)
			[n2:mpi_rank_11][print_backtrace]   0: ./app(fill+0x1c) [0x401020]
			Abort(3) on node 12 (rank 0 in comm 0): application called MPI_Abort(comm=0x84000000, 3) - process 0
			amrex::Abort::13::no such box !!!
		EOF
	} >job.out
	printf '%s\n' '=== If no file names and line numbers are shown below, one can run' '' ' 0: ./app(+0x1010) [0x55001010]' \
		'    amrex::Abort(char const*) at /src/AMReX.H:12' ' (inlined by) fill(int) at /src/app.cpp:20 (discriminator 1)' '' \
		' 1: /lib/libc.so.6(__libc_start_main+0x85) [0x7f0000001305]' >Backtrace.13
	try 'summary job.out Backtrace.13 | sort -s -n'
	says_nothing
	output_is <<-'EOF'
		0 cause=signal signal=SIGSEGV
		0/thread=0 ??;__libc_start_main;MAIN__|m.F90:6;halo|m.F90:4 fault=1
		1 cause=terminated signal=SIGTERM
		1/thread=0 ??;__libc_start_main;MAIN__|m.F90:6;halo|m.F90:4
		2 cause=signal signal=SIGFPE
		2/thread=0 main|m.f90:4;grid|m.f90:4 fault=1
		3 cause=exception error=ValueError: boom
		3/thread=0 <module>|run.py:9|python;step|x.py:4|pylib fault=1
		4 host=n1 pid=70 cause=signal signal=SIGBUS address=0x18
		4/thread=0 ??;fill fault=1
		5 host=n1 pid=71 cause=signal signal=SIGSEGV address=0x0
		5/thread=0 fill|app.c:12 fault=1
		6 cause=error error=Assertion failed in file src/mpid/ch4.c at line 5: n > 0
		6/thread=0 ??;MPL_backtrace_show fault=1
		7 cause=error error=Argument out of range
		7/thread=0 main|ex1.c:70;MatSetValues|matrix.c:44 fault=1
		8 cause=signal signal=SIGSEGV
		8/thread=0 <module>|run.py:9|python fault=1
		8/thread=1 work|run.py:2|python
		9 pid=72
		9/thread=0:72 step|run.py:4|python;poll|libc.so.6
		10 cause=signal signal=SIGSEGV
		10/thread=0 start|start.c:58;main;fill|app.c:3 fault=1
		11 host=n2 cause=signal signal=SIGSEGV
		11/thread=0 fill fault=1
		12 cause=abort status=3
		13 cause=error error=no such box
		13 cause=error error=no such box
		13/thread=0 __libc_start_main;fill(int)|app.cpp:20;amrex::Abort(char const*)|AMReX.H:12 fault=1
	EOF
	try -2 'stack-merge job.out'
	says "looks like a job's output with tracebacks; read it with trace-cat"
}

@test "a thousand interleaved tracebacks after megabytes of output are one tree" {
	intel 'error (78): process killed (SIGTERM)' wait halo >waits
	awk '{ text = text $0 "\n" } END { for (i = 0; i < 1000; i++) { printf "%s", text >(i ""); close(i "") } }' waits
	intel 'severe (408): fort: (2): Subscript #1 is too large' chemistry >617
	{ seq -f 'time step %g' 100000 && LABEL=1 shuffle 1 {0..999}; } >slurm.out
	try 'trace-cat slurm.out | outline'
	says_nothing
	has "$output" '[0-616,618-999]'
	has "$output" 'chemistry() at m.F90:9'
}

@test "without prefixes, equal tracebacks are parted however they are mixed" {
	for form in "intel 'error (78): process killed (SIGTERM)' wait exchange" 'gnu wait exchange' python; do
		eval "$form" | tee a b c >d
		cat a b c d | summary -q >expected
		for seed in 1 2 3; do
			try "shuffle $seed a b c d | summary"
			says 'numbered ranks [0-3] itself'
			lacks "$stderr" 'cannot be separated'
			[[ $stderr != *'no source line'* ]] || same <(sed 's/|m.f90:.//g' expected) <(printf '%s\n' "${output//|m.f90:?/}")
			[[ $stderr == *'no source line'* ]] || output_is <expected
		done
	done
}

@test "different tracebacks that are mixed never give a stack that no process had" {
	for form in "intel 'error (78): process killed (SIGTERM)'" gnu; do
		eval "$form f exchange loop" | tee a >b
		eval "$form gg solve chemistry" >c
		cat a c | summary -q | sed -nE 's/^[0-9]+.thread=0 //; s/\|[^;]*| fault=1//gp' >real
		for seed in {1..6}; do
			try "shuffle $seed a b c | summary"
			[[ $output != *'<'* ]] || says 'mixed, and cannot be separated'
			sed -nE '/thread=0/ { s/^[0-9]+.thread=0 (<unknown callers>;|<missing frames>)?//; s/\|[^;]*| fault=1//g; p; }' <<<"$output" >got
			[ "$(wc -l <got)" = 3 ]
			while read -r stack; do grep -q -- "$stack\$" real || fail "seed $seed: $stack"; done <got
		done
	done
}

@test "Open MPI's lines are joined again where other processes broke them" {
	cat >job.out <<-'EOF'
		[n2:9] *** Process received signal ***
		[n2:9] Signal: Aborted (6)
		[n2:9] [n1:8] *** Process received signal ***
		[n1:8] Signal: Segmentation fault (11)
		[ 0] ./app(check+0x1)[0x401040]
		[n1:8] [ 0] ./app(fill+0x1)[0x401010]
		[n1:8] [ 1] progress 50%
		[n2:9] ./app(main+0x1)[0x401020]
		[ 1] ./app(main+0x2)[0x401021]
		mpirun noticed that process rank 5 with PID 9 on node n2 exited on signal 6 (Aborted).
	EOF
	try 'summary job.out'
	output_is <<-'EOF'
		5 host=n2 pid=9 cause=signal signal=SIGABRT
		5/thread=0 main;check fault=1
		6 host=n1 pid=8 cause=signal signal=SIGSEGV numbered=1
		6/thread=0 main;fill fault=1
	EOF
	says 'numbered rank [6] itself'
}

@test "a chained exception is one process, and a broken frame is counted" {
	try "{ python first; printf '\nDuring handling of the above exception, another exception occurred:\n\n'; python; echo 'x  File \"a.py\", line 3, in f'; } | summary"
	has "$output" '0/thread=0 <module>|run.py:9|python;step|x.py:4|pylib fault=1 snap=1'
	says 'reports show only the last'
	says 'stdin:18: left out a line that looks like a frame'
}

@test "real crashes of gfortran and MPI programs name the user's line" {
	need gfortran
	printf '%s\n' 'program model' 'integer :: a(3)' 'a(command_argument_count() + 7) = 1' end >m.f90
	gfortran -g -fcheck=bounds m.f90 -o model
	try './model 2>&1 | summary; true'
	has "$output" "cause=error error=Index '7' of dimension 1"
	has "$output" 'model|m.f90:3;'
	need_open_mpi 'its signal handler'
	echo '#include <mpi.h>
		void fill(int *p) { *p = 1; }
		int main(void) { int r; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &r); fill(r ? 0 : &r); return MPI_Finalize(); }' >crash.c
	mpicc -rdynamic crash.c -o crash
	ulimit -c 0
	mpi 2 --tag-output ./crash >job.out 2>&1 || true
	try 'summary job.out'
	[[ $output =~ ^1\ host.*signal=SIGSEGV\ address=0x0.1/thread=0.*main\;fill\ fault=1 ]] || fail "$output"
}

@test "text that only ends in numbers is not folded stacks, and unknown files are called so" {
	while IFS='~' read -r text message; do
		try -2 "printf '$text\n' | trace-cat"
		says "$message"
		lacks "$stderr" tabs
	done <<-'EOF'
		LOG 3\n6 1000\n2 1 4 1500~the format is unknown
		Iteration 1\nIteration 2~The formats that trace-cat reads are rp, hpctoolkit,
		step 1; residual 5\nstep 2; residual 3~the format is unknown
		name,size\na,1~the format is unknown
		main;solve 10 30\nmain;io 5 2~two counts a line
		__rec=node,id=12~a Caliper file, which is not a format that trace-cat reads; Caliper's
		# ========\n# captured on : Mon~found no samples
	EOF
	try -2 "echo 'dear diary' | thresh-report"
	says 'stdin: the format is unknown'
	try "printf 'main 3\nmy step [region] 4\nf(int, char) 5\n' | trace-cat | grep -c ^prof"
	output_is <<<3
}
