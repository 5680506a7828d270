# trace-run --sample, with perf events and without. test/bench/sample.sh measures how exact it is.
# shellcheck disable=SC2016,SC2030,SC2031
load common

SOURCES=$ROOT/test/sample

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $(trace-run --sample -o tried true 2>&1) != *libdw* ]] || skip 'built without libdw'
}

# each_way FUNCTION: calls it with $SAMPLED for a trace-run that may use perf events, then for one that may not.
each_way() {
	SAMPLED=(trace-run --sample -o run)
	"$1"
	SAMPLED=("$APPS/forbid" perf "${SAMPLED[@]}")
	"$1"
}

# The paths that have samples or calls, without places and types.
paths() {
	awk -F'\t' '$1 ~ /^(prof|sample|span)$/ && $6 ~ /samples=|calls=/ { gsub(/\|[^;]*/, "", $5); print $5 }' run/*.rp | sort -u
}

# seconds REGEX: the time of the main thread's paths that match.
seconds() {
	awk -F'\t' -v wanted="$1" '$1 == "prof" && $2 ~ /thread=0$/ && $5 ~ wanted { ns += $4 } END { print ns / 1e9 }' run/rank-0.rp
}

holds() {
	awk "BEGIN { exit !($1) }" || fail "not true: $1"
}

@test "an ordinary user sees computing and each kind of waiting, in the function that does it" {
	local as=()
	[ "$(id -u)" != 0 ] || as=(setpriv --reuid 65534 --regid 65534 --clear-groups --bounding-set -all)
	mkdir -p own/{bin,lib}
	cp "$BUILD/bin/trace-run" "$APPS"/{split,forbid} own/bin
	cp "$BUILD/lib/librankpipe-probe.so" own/lib
	chmod a+x "$BATS_RUN_TMPDIR"
	chmod a+rwx .
	for way in env 'own/bin/forbid perf'; do
		# shellcheck disable=SC2086
		"${as[@]}" $way own/bin/trace-run --sample=1000 -o run -- own/bin/split 10 >truth 2>said
		run -1 grep -E 'not sampl|not be sampled|ptrace' said
		run -0 paths
		for path in 'force;spin' 'neighbours;spin' 'nap;usleep;sleep' 'contend;pthread_mutex_lock;lock' \
			'read_input;pread;file I/O' 'disk_sleep;clone;child process'; do
			has "$output" "main;step;$path"
		done
		# Wall time: the profile has neither twice the time that the program measured, nor half.
		holds "($(seconds ';step') / $(awk '{ all += $2 } END { print all }' truth) - 1.25) ^ 2 < 0.75 ^ 2"
		grep -P '^proc\t.* sampled=1000' run/rank-0.rp
	done
}

@test "MPI calls and regions stand under their callers, and without those the unsampled profile is left" {
	mpi 2 trace-run --sample=1000 -o run -- "$APPS/split" 3 regions
	mpi 2 trace-run -o plain -- "$APPS/split" 3 regions
	run -0 calls run
	for caller in 'forces;check_mass' check_mass check_energy; do
		has "$output" "main;step;$caller;reduce;MPI_Allreduce calls=3 bytes=12"
	done
	has "$output" 'main;step;forces;force;spin'
	run -0 calls plain
	printf '%s\n' 'MPI_Allreduce calls=6 bytes=24' 'forces calls=3' 'forces;MPI_Allreduce calls=3 bytes=12' | output_is
	exits "[01]" trace-diff plain run >changes 2>&1
	run -1 grep -e step -e "new:" changes
}

@test "regions and MPI calls that last a microsecond do not take each other's samples" {
	mpicc -O1 -g -I"$ROOT/include" -o chatty "$SOURCES/chatty.c"
	mpi 1 trace-run -v --sample -o run ./chatty 2>said
	# Only a stop finds the stack and the region at the same moment.
	awk '/ samples, / { ok = $11 > $4 / 2 } END { exit !ok }' said || fail "$(<said)"
	awk -F'\t' '$1 == "prof" && $5 ~ /;inside\|/ { sub(/.*samples=/, "", $6); count[$5 ~ /\|region;/] += $6 }
		END { print count[0], count[1]; exit count[0] > 40 || !count[1] }' run/rank-0.rp
}

@test "no system call is interrupted or cut short" {
	[ "$(uname -m)" = x86_64 ] || skip 'only on x86-64'
	undisturbed() {
		rm -f ready stop
		start "${SAMPLED[@]}" --sample=1000 -- "$APPS/syscalls"
		eventually test -e ready
		touch stop
		wait "$JOB" || fail "$(<job.log)"
		has "$(paths)" 'time_out;epoll_wait'
	}
	each_way undisturbed
}

@test "the program has no more threads and no other signal handling" {
	try "trace-run --sample -o run grep -E 'Threads|Sig(Blk|Ign|Cgt)' /proc/self/status"
	trace-run -o run grep -E 'Threads|Sig(Blk|Ign|Cgt)' /proc/self/status | output_is
}

@test "where both ways are forbidden, the program runs and the gap is said" {
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # That check needs ptrace.
	try "$APPS/forbid both trace-run --sample -o run -- $APPS/split 2"
	says 'running threads could not be sampled'
	has "$(paths)" 'nap;usleep;sleep'
}

@test "a sampler that is held up says so" {
	start trace-run --sample -o run -- sh -c 'echo $PPID >recorder.new; mv recorder.new recorder; until [ -e end ]; do sleep 0.02; done'
	began=$SECONDS
	eventually test -e recorder
	kill -STOP "$(<recorder)"
	sleep "$((SECONDS - began + 1)).5"
	touch end
	kill -CONT "$(<recorder)"
	wait "$JOB"
	grep 'rank 0 has too few samples' job.log
}

@test "libraries that come and go are named, and stripped functions are told apart" {
	cc -O2 -o loader "$SOURCES/loader.c" -ldl
	cc -O2 -g -fomit-frame-pointer -shared -fPIC -DENTRY=with_lines -o lines.so "$SOURCES/plugin.c"
	cc -O2 -s -fomit-frame-pointer -shared -fPIC -DENTRY=stripped -o bare.so "$SOURCES/plugin.c"
	named() {
		"${SAMPLED[@]}" -- ./loader ./lines.so with_lines ./bare.so stripped
		run -0 paths
		has "$output" 'main;with_lines;private_first;burn'
		has "$output" 'main;with_lines;private_second;burn'
		grep -x 'main;stripped' <<<"$output"
		[ "$(grep -cEx 'main;stripped;bare.so\+0x[0-9a-f]+' <<<"$output")" -ge 2 ]
		grep -F ';burn|burn.h:' run/rank-0.rp
	}
	each_way named
}

@test "a call into a math library is one frame under the user's function" {
	cc -O2 -o loader "$SOURCES/loader.c" -ldl
	cc -O2 -shared -fPIC -DENTRY=dgemm_ -o libblas.so.3 "$SOURCES/plugin.c"
	trace-run --sample -o run -- ./loader ./libblas.so.3 dgemm_
	grep -F ';dgemm_||lib' run/rank-0.rp
	lacks "$(paths)" private
}

@test "inlined lambdas are told apart by the function that they stand in" {
	need c++
	cat >lambdas.cpp <<-'EOF'
		#include "burn.h"
		template <class F> void each(F body) { body(); }
		void first() { each([] { burn(0.06); }); }
		void second() { each([] { burn(0.07); }); }
		int main() { first(); second(); }
	EOF
	c++ -O2 -g -I"$SOURCES" -o lambdas lambdas.cpp
	trace-run --sample -o run ./lambdas
	for function in first second; do paths | grep -E ";${function}[^;]*::operator\(\);burn"; done
}

@test "OpenMP workers count under the callers of their region, and not while they are idle" {
	cc -O2 -g -fopenmp -fno-optimize-sibling-calls -o parallel "$SOURCES/parallel.c" || skip 'the compiler has no OpenMP'
	workers() {
		"${SAMPLED[@]}" -- ./parallel
		has "$(paths)" 'main;serial_part;burn'
		grep -P '^prof\t.*thread=[12]\t' run/rank-0.rp | cut -f5 >others
		grep '^main|[^;]*;parallel_part|.*;burn' others
		run -1 grep -v parallel_part others
	}
	OMP_WAIT_POLICY=active each_way workers
	SAMPLED=(trace-run --sample -o run)
	OMP_WAIT_POLICY=passive workers
}

@test "threads that overlap keep their own numbers, and joining them is no lock" {
	cc -O2 -g -pthread -o threads "$SOURCES/threads.c"
	joined() {
		"${SAMPLED[@]}" -- ./threads
		paths | grep -E '^main;.*;other threads$'
		awk -F'\t' '$1 == "proc" { run = $4 } $1 == "prof" { own[$2] += $4 }
			END { for (id in own) if (own[id] > 1.05 * run) exit 1 }' run/rank-0.rp
	}
	each_way joined
}

@test "a profile survives a kill, and does not grow with the run" {
	start trace-run --sample=2000 -o run -- "$APPS/split" 100000 busy
	has_many() { { trace-cat -q run 2>/dev/null || true; } | awk -F'samples=' '{ all += $2 } END { exit all < 1000 }'; }
	eventually has_many
	descendants "$JOB" | xargs kill -KILL
	wait "$JOB" || true
	trace-cat -q run >left.rp || true
	grep -P '^prof\t.*;force\|.*samples=' left.rp
	[ "$(wc -l <left.rp)" -lt 100 ]
}

@test "a sampled trace shows functions in reports, stacks and exports" {
	need jq
	mpi 2 trace-run --sample=1000 --trace -o run -- "$APPS/split" 4 regions
	has "$(calls run)" 'main;step;check_energy;reduce;MPI_Allreduce calls=4 bytes=16'
	has "$(calls run)" 'main;step;nap;usleep;sleep'
	has "$(trace-stat run)" 'faults    none'
	try 'trace-sort -o sorted.rp run'
	says_nothing
	awk -F'\t' '$1 == "sample" && $5 ~ /;nap\|/ && ++n <= 6 { print $3 }' run/rank-0.rp >moments
	has "$(xargs -I{} stack-merge --at {}ns run <moments)" 'nap() at split.c:'
	trace-export --to chrome run | jq -r '.traceEvents[] | select(.ph == "X") | .name' | sort | uniq -c >names
	grep -x ' *24 MPI_Allreduce' names
	grep -E ' (force|nap|check_energy)$' names
}

mixed() {
	framed <<-'EOF'
		span  rank=0/thread=0  100  60  main|a.c:1;step||region  -
		sample  rank=0/thread=0  100  20  main|a.c:1;step||region;f|a.c:2  samples=1
		span  rank=0/thread=0  110  20  main|a.c:1;step||region;halo|a.c:3;MPI_Send|a.c:3|mpi  -
		sample  rank=0/thread=0  140  10  main|a.c:1;step||region;g|a.c:4  samples=1
		sample  rank=0/thread=0  170  30  main|a.c:5;h|a.c:6  samples=1
	EOF
}

@test "the latest sample holds between the spans of its thread" {
	for row in '105 f' '120 MPI_Send' '135 f' '155 g' '165 main' '180 h'; do
		has "$(mixed | stack-merge --at "${row% *}ns" | tail -n 1)" " ${row#* }()"
	done
	try 'mixed | trace-export --to chrome | trace-cat | trace-sort | grep ^span | cut -f3-5 | sed "s/|[^;]*//g"'
	records <<-'EOF' | output_is
		100  100  main
		100  60  main;step
		100  10  main;step;f
		110  20  main;step;halo
		110  20  main;step;halo;MPI_Send
		130  10  main;step;f
		140  20  main;step;g
		170  30  main;h
	EOF
}

@test "samples divide the exact time of their region" {
	try 'mixed | trace-fold | grep ^prof | cut -f4,5 | sed "s/|[^;]*//g" | grep -v ^0 | sort -k2'
	records '30  main;h' '26  main;step;f' '14  main;step;g' '20  main;step;halo;MPI_Send' | output_is
}

@test "LAMMPS has its hottest function, and its MPI calls under their callers" {
	need_lammps
	sed 's/^run.*/run 150/' "$MELT" >in.melt
	mpi 2 trace-run --sample -o run -- lmp -in in.melt -log none -screen none
	run -0 paths
	has "$output" 'LAMMPS_NS::Verlet::run;LAMMPS_NS::PairLJCut::compute'
	has "$output" 'LAMMPS_NS::Verlet::run;LAMMPS_NS::CommBrick::reverse_comm;MPI_Send'
}

@test "a library has one name, whether the sampler or the probe meets it first" {
	printf '#include <mpi.h>\n#include "burn.h"\nstatic void hidden(void) { burn(0.05); MPI_Barrier(MPI_COMM_WORLD); }\nvoid work(void) { hidden(); }\n' >work.c
	printf '#include <mpi.h>\nvoid work(void);\nint main(void) { MPI_Init(0, 0); work(); return MPI_Finalize(); }\n' >main.c
	mpicc -s -shared -fPIC -I"$SOURCES" -Wl,-soname,libwork.so.1 -o libwork.so.1.2 work.c
	ln -s libwork.so.1.2 libwork.so.1
	mpicc -o main main.c libwork.so.1 -Wl,-rpath,"$PWD"
	mpi 1 trace-run --sample -o run ./main
	grep -P ';libwork.so.1.2\+0x\w+;MPI_Barrier\|libwork.so.1\+0x\w+\|mpi\t' run/rank-0.rp
}

@test "each version of Python has its functions and lines, and none of the interpreter's" {
	need python3
	for python in python3 "$ROOT"/build/conda/envs/python3.{9,1?}/bin/python; do
		command -v "$python" >/dev/null || continue
		trace-run --sample -o run -- "$python" "$SOURCES/uneven.py" alone
		grep -F '<module>|uneven.py:28;slow_python|uneven.py:15' <(sed "s,$SOURCES/,,g" run/rank-0.rp) || fail "$python"
		run -0 paths
		grep -E '^<module>;nap;.*sleep$' <<<"$output"
		lacks "$output" _PyEval
	done
}

@test "a Python job's report names the function and rank that the others wait for" {
	{ has_open_mpi && /usr/bin/python3 -c 'import mpi4py'; } || skip 'there is no mpi4py for this MPI'
	for trace in --trace ''; do
		mpi 2 trace-run --sample $trace -o run -- /usr/bin/python3 "$SOURCES/uneven.py"
		thresh-report --table run | sed -n '/^IMBALANCE/,/^CALL/p' | grep 'rank 1 .*slow_python'
		calls run | grep -x 'MPI_Barrier calls=6'
	done
	# Samples can tell a caller's part of the time, but not of the calls.
	calls run | grep -x '<module>;exchange;MPI_Barrier samples=[0-9]*'
}

@test "a hang and a crash are reported as without sampling" {
	reported() {
		exits 124 mpi 2 "${SAMPLED[@]}" --hang-timeout 300ms --kill-on-hang -- "$APPS/steps" init +stuck bcast sleep=60000
		grep -P '^stack\t.*take\|steps.c' run/rank-1.rp
		has "$(paths)" 'usleep;sleep'
		exits 139 "${SAMPLED[@]}" -- "$APPS/steps" +doomed sleep=100 raise=11
		grep -P '^stack\t.*take\|steps.c.*fault=1' run/rank-0.rp
	}
	each_way reported
}
