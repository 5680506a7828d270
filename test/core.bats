load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_cores
}

# build [FLAG...]: ./app, which faults with a second thread. With two arguments, a handler raises the signal again.
build() {
	cat >app.c <<-'EOF'
		#include <pthread.h>
		#include <signal.h>
		#include <stdlib.h>
		#include <unistd.h>
		static pthread_barrier_t started;
		static void *helper(void *unused) { pthread_barrier_wait(&started); for (;;) pause(); }
		static void again(int number, siginfo_t *info, void *context) { raise(number); }
		static void fill(int *to, int tag) { *to = tag; }
		int main(int argc, char **argv) {
			pthread_t thread;
			struct sigaction action = {.sa_sigaction = again, .sa_flags = SA_SIGINFO | SA_RESETHAND};
			if (argc > 2 && *argv[2] == 'n') action.sa_flags |= SA_NODEFER;
			if (argc > 2) sigaction(SIGSEGV, &action, NULL), sigaction(SIGABRT, &action, NULL);
			pthread_barrier_init(&started, NULL, 2);
			pthread_create(&thread, NULL, helper, NULL);
			pthread_barrier_wait(&started);
			if (*argv[1] == 'w') for (write(1, "waiting", 7);;) pause();
			fill((int *)24, atoi(argv[1]));
		}
	EOF
	gcc -g -w -pthread -Wl,--build-id -o app app.c "$@"
}

# dump FILE COMMAND...: keeps the core of the command as FILE.
dump() {
	mkdir dumping
	(cd dumping && "${@:2}") >>job.log 2>&1 || true
	mv dumping/core* "$1"
	rm -r dumping
}

# crash RANK ARGUMENT...: leaves core.RANK.
crash() {
	dump "core.$1" env PMI_RANK="$1" PMI_SIZE=4 "$PWD/app" "${@:2}"
}

@test "cores give every thread, the signal, the rank and variables" {
	build
	crash 0 7 && crash 1 8 && crash 3 7
	try 'trace-cat core.*'
	says_nothing
	[ "$(grep -c '^stack.*;helper|app.c:6' <<<"$output")" = 3 ]
	[ "$(grep -c ';main|app.c:18;fill|app.c:8	fault=1$' <<<"$output")" = 3 ]
	lacks "$output" name=tag
	try 'trace-cat --vars core.* | stack-merge --vars'
	has "$output" 'Killed by SIGSEGV at address 0x18: ranks [0-1,3]'
	has "$output" "'7' [0,3]"
	has "$output" "'8' [1]"
	has "$output" 'No stack (missing from the input): rank [2]'
	same <(trace-cat core.1) <(gzip -1 <core.1 | trace-cat)
	try -2 'stack-merge core.1'
	says 'looks like a core file; read it with trace-cat'
}

@test "a handler that raises the signal again hides neither the fault nor the sender" {
	build
	crash 0 7 blocked && crash 1 7 nodefer
	try 'trace-cat core.*'
	[ "$(grep -c 'cause=signal signal=SIGSEGV address=0x18$' <<<"$output")" = 2 ]
	[ "$(grep -c ';fill|app.c:8	fault=1$' <<<"$output")" = 2 ]
	rm core.*
	start ./app wait blocked
	eventually grep -q waiting job.log
	kill -ABRT "$JOB"
	wait "$JOB" || true
	try 'trace-cat core*'
	has "$output" 'cause=terminated signal=SIGABRT'
	lacks "$output" fault=1
}

@test "a core of a real MPI job has its rank and the user's line" {
	dump core mpi 2 "$APPS/deaths" thread
	try 'trace-cat core | stack-merge'
	has "$output" "write_nowhere() at $(line_of deaths.c 'the faulting line')"
	has "$output" 'Killed by SIGSEGV at address 0x10: rank [1]'
}

@test "cores without a rank, or with one that is taken, are numbered after the others" {
	build
	crash 1 7 && cp core.1 core.2
	dump core.0 "$PWD/app" 7
	try "trace-cat core.* | awk '/^proc/ { print \$2, \$NF }'"
	printf '%s\n' 'rank=1 address=0x18' 'rank=4 numbered=1' 'rank=5 numbered=1' | output_is
	says 'core.0: the core has no rank in its environment'
	says 'core.2: an earlier core has the same rank'
}

@test "a program that is missing or rebuilt is said and gives no names, until the right one lies beside the core" {
	for id in sha1 none; do
		build "-Wl,--build-id=$id"
		crash 0 7
		mkdir "$id" && mv core.0 "$id" && mv app kept
		try "trace-cat --vars $id/core.0"
		says 'app is missing'
		lacks "$output" app.c
		sed -i '1s/^/\n/' app.c
		gcc -g -w -pthread "-Wl,--build-id=$id" -o app app.c
		touch -d '1 minute' app
		try "trace-cat --vars $id/core.0"
		says 'app is not the file that ran'
		lacks "$output" app.c
		lacks "$output" fill
		mv kept "$id/app"
		try "trace-cat $id/core.0"
		has "$output" 'main|app.c:18;fill|app.c:8'
		if [ $id = none ]; then says 'has no build id'; else says_nothing; fi
	done
}

@test "a core that is cut anywhere is said, has no frame that the whole lacks, and hides no other core" {
	names() { awk -F'\t' '$1 == "stack" { gsub(/;/, "\n", $5); print $5 }' | sed '/^??/d; /^</d' | sort -u; }
	build
	crash 0 7 && crash 1 7
	trace-cat core.0 core.1 | names >whole
	size=$(wc -c <core.0)
	for length in 20 64 1500 4000 9000 30000 100000 $((size / 2)) $((size - 140000)) $((size - 9000)) $((size - 1)); do
		head -c "$length" core.0 >cut.core
		try -2 'trace-cat --vars cut.core core.1'
		says 'cut short'
		has "$output" 'stack	rank=1/thread=0'
		[ -z "$(names <<<"$output" | comm -23 - whole)" ]
	done
}

@test "a core from gcore has the stacks of the live process, and no death" {
	need gcore
	need_ptrace
	build
	start env PMI_RANK=2 ./app wait
	eventually grep -q waiting job.log
	gcore -o live "$JOB" >/dev/null 2>&1
	try 'trace-cat live.*'
	has "$output" 'proc	rank=2'
	has "$output" 'main|app.c:17'
	has "$output" 'helper|app.c:6'
	lacks "$output" cause=
}

@test "a core of Python has the script's lines in each thread" {
	need python3
	cat >app.py <<-'EOF'
		import os, threading
		def idle():
		    started.set(); threading.Event().wait()
		def boom():
		    os.abort()
		started = threading.Event()
		threading.Thread(target=idle).start(); started.wait()
		boom()
	EOF
	dump core python3 "$PWD/app.py"
	try 'trace-cat core | stack-merge'
	has "$output" 'boom() at app.py:5'
	has "$output" 'idle() at app.py:3'
	has "$output" 'Killed by SIGABRT'
}
