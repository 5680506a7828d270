load common

VERSIONS=(3.9 3.10 3.11 3.12 3.13 3.14)
ENVS=$ROOT/build/conda/envs
SCRIPTS=$ROOT/test/python

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_ptrace
	export PYTHONDONTWRITEBYTECODE=1 PYTHONUTF8=1
}

need_versions() {
	local version
	for version in 3.8 "${VERSIONS[@]}"; do need "$ENVS/python$version/bin/python"; done
}

need_mpi4py() {
	need_open_mpi "Debian's mpi4py"
	/usr/bin/python3 -c 'import mpi4py' || skip 'python3-mpi4py is not installed'
}

# has_frame TEXT STACK-GRAB-ARGUMENT...: takes stacks.rp, and looks for the text in its tree.
has_frame() {
	stack-grab -q "${@:2}" >stacks.rp 2>/dev/null && outline stacks.rp | sed 's/^ *//' >tree && grep -qE "$1" tree
}

# A function of the C library in which Python sleeps.
ASLEEP='^(select|clock_nanosleep)\(\)'

@test "the table of versions agrees with the headers of each" {
	need_versions
	plain_build_only 'have no part in this'
	for version in "${VERSIONS[@]}"; do
		gcc -w -I"$ROOT/lib" -I"$ROOT/include" -I"$ENVS/python$version/include/python$version" -o layout \
			"$SCRIPTS/layout.c" "$ROOT/lib/python/versions.c"
		./layout
	done
}

@test "each version, stripped or not, gives the functions and lines that py-spy gives" {
	need_versions
	need "$ENVS/py-spy/bin/py-spy"
	for version in "${VERSIONS[@]}"; do
		strip -o "python$version" "$ENVS/python$version/bin/python"
		for python in "./python$version" "$ENVS/python$version/bin/python"; do
			start env PYTHONHOME="$ENVS/python$version" "$python" "$SCRIPTS/nested.py" 1
			is_waiting() { has_frame "$ASLEEP" "$JOB" && grep -q 'lock.acquire' tree && grep -q '^Hidden: 1 idle' tree; }
			eventually is_waiting
			same <(sed -n '3,9p' tree) - <<-'EOF'
				<module>() at nested.py:37
				recurse() at nested.py:30
				recurse() at nested.py:31
				key() at nested.py:25
				produce() at nested.py:21
				größe() at nested.py:16
				time.sleep()
			EOF
		done
		# For the call that spans two lines, py-spy says 17 in some versions. Tracebacks say 16.
		same <(grep ^stack stacks.rp | tr '\t;' '\n' | sed -nE 's/^(.*)\|(.*)\|(python|pylib)$/\1 (\2)/p' | sort) \
			<("$ENVS/py-spy/bin/py-spy" dump --pid "$JOB" | sed -n 's/nested.py:17/nested.py:16/; s/^    //p' | sort)
	done
	has "$(stack-merge --full stacks.rp)" 'Py_BytesMain()'
}

@test "Python's frames stand in their place among those of an application that has it inside" {
	need_versions
	for version in "${VERSIONS[@]}"; do
		home=$ENVS/python$version
		gcc -g -I"$home/include/python$version" -o embed "$SCRIPTS/embed.c" "$home/lib/libpython$version.so" -Wl,-rpath,"$home/lib"
		start env PYTHONHOME="$home" ./embed
		eventually has_frame "$ASLEEP" "$JOB"
		same <(sed -n '3,7p' tree) - <<-'EOF'
			main() at embed.c:18
			<module>() at <string>:4
			outer() at <string>:3
			native_step() at embed.c:8
			inner() at <string>:2
		EOF
		kill "$JOB"
	done
}

@test "an unknown version gives native frames and one warning" {
	need_versions
	for _ in 1 2; do
		start "$ENVS/python3.8/bin/python" "$SCRIPTS/nested.py" 1
		eventually has_frame "$ASLEEP" "$JOB"
	done
	try "stack-grab --count 2 --interval 1ms ${STARTED[*]}"
	says 'is an old or unknown version of Python'
	says_lines 1
	has "$output" _PyEval_EvalFrameDefault
	lacks "$output" nested.py
}

@test "a script that never rests is never shown where it cannot be" {
	need_versions
	guarded='<module>:15;guarded:(([7-9]|1[01])|9;numbers:([4-6]|6;leaf:[23]))'
	compiled='<module>:16;compiled:(1[23]|13;<module>:made1:[12])|<module>:17;compiled:(1[23]|13;<module>:made2:[13])'
	for version in "${VERSIONS[@]}"; do
		start "$ENVS/python$version/bin/python" "$SCRIPTS/busy.py"
		eventually has_frame '^compiled' "$JOB"
		stack-grab --count 100 --interval 100us "$JOB" | grep ^stack | cut -f5 |
			sed -E 's/^/;/; s/;([^;|]*)\|([^;|]*)\|python/ \1:\2 /g; s/;[^ ]*//g; s/busy.py://g; s/^ +| +$//g; s/ +/;/g' >paths
		kill "$JOB"
		# Very rarely, a thread is caught while the interpreter lists no frames for it.
		sed -i '/^$/d' paths
		[ "$(wc -l <paths)" -gt 80 ]
		[ "$(sort -u paths | wc -l)" -gt 1 ]
		# Some instructions have no line, and a generator has no caller just as it yields.
		sed -E 's/^frames>;numbers/<module>:15;guarded:9;numbers/; s/;[^;]*:(busy.py|made.)$//' paths | exits 1 grep -vxE "<module>:1[4-7]|$guarded|$compiled"
	done
}

@test "a script that has died, and waits for a thread, is shown with its exception" {
	need_versions
	printf '%s\n' 'import json, threading, time' 'threading.Thread(target=time.sleep, args=[600]).start()' 'json.loads("")' >app.py
	touch -d yesterday app.py
	for version in "${VERSIONS[@]}"; do
		start "$ENVS/python$version/bin/python" app.py
		eventually has_frame '^Uncaught exception: rank \[0\].*: JSONDecodeError: Expecting value' "$JOB"
		[ "$(sed -n 3,4p tree | xargs)" = '<module>() at app.py:3 json.loads()' ]
		kill "$JOB"
	done
}

@test "a source file that was changed after the start names no call" {
	need python3
	printf '%s\n' 'import time' 'time.sleep(600)' >app.py
	touch -d tomorrow app.py
	start python3 app.py
	eventually has_frame 'app.py:2' "$JOB"
	lacks "$(<tree)" time.sleep
}

@test "mpi4py: a deadlock is named by the script's line, in spite of an idle thread" {
	need_mpi4py
	try -124 "mpi 2 trace-run --hang-timeout 500ms --kill-on-deadlock -o run -- /usr/bin/python3 $SCRIPTS/job.py exchange"
	try -1 'deadlock-report run'
	has "$output" 'Verdict: deadlock'
	has "$output" 'exchange at job.py:13, in comm.recv'
}

@test "mpi4py: a rank that died of an exception is named as that" {
	need_mpi4py
	start_job 2 trace-run -o run -- /usr/bin/python3 "$SCRIPTS/job.py" load
	eventually grep -q 'rank \[1\].*: died of ValueError: bad input: load at job.py:18' job.log
}

@test "mpi4py: without trace-run, such a rank is seen to have left its script" {
	need_mpi4py
	start_job 2 /usr/bin/python3 "$SCRIPTS/job.py" load
	both_wait() { has_frame PMPI_Barrier --job "$JOB" && grep -q PMPI_Finalize tree; }
	eventually both_wait
	has "$(xargs <tree)" '[0] <module>() at job.py:33 comm.Barrier() PMPI_Barrier()'
	has "$(xargs <tree)" '[1] <end of script> PMPI_Finalize()'
}

@test "mpi4py: a sampled profile names the slow function and its rank" {
	need_mpi4py
	mpi 2 trace-run --sample -o run -- /usr/bin/python3 "$SCRIPTS/job.py" slow
	try 'thresh-report --table run'
	grep -E 'rank 1 +<module> > slow$' <<<"$output"
}

@test "torchrun's workers are found by their RANK, also inside one Slurm task" {
	# shellcheck disable=SC2016
	start env SLURM_JOB_ID=7$$ SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_STEP_NUM_TASKS=1 sh -c '
		for rank in 4 5; do RANK=$rank WORLD_SIZE=8 MASTER_PORT=1 TORCHELASTIC_RUN_ID=none sleep 600 & done; wait'
	for job in "$JOB" "7$$"; do
		eventually has_frame '^\[4-5]$' --job "$job"
		has "$(<tree)" 'No stack (missing from the input): ranks [0-3,6-7]'
	done
}

@test "trace-run before torchrun measures the workers, which see the same interpreter and variables" {
	need python3
	cat >torchrun <<-EOF
		#!$(python3 -c 'import sys; print(sys.executable)')
		import os, subprocess, sys
		job = dict(WORLD_SIZE="2", MASTER_PORT="1", TORCHELASTIC_RUN_ID="$$")
		command = [os.getenv("PYTHON_EXEC", sys.executable), "-u"] + sys.argv[1:]
		workers = [subprocess.Popen(command, env=dict(os.environ, RANK=rank, **job)) for rank in "01"]
		sys.exit(max(worker.wait() for worker in workers))
	EOF
	chmod +x torchrun
	cat >worker.py <<-'EOF'
		import os, sys
		seen = [item for item in os.environ.items() if "PYTHON_EXEC" in item[0] or "_TORCHRUN_" in item[0]]
		sys.stdout.write("%s %s %s\n" % (sys.executable, sys.argv, seen))
	EOF
	ln -s "$(python3 -c 'import sys; print(sys.executable)')" other
	for choice in '-u PYTHON_EXEC' "PYTHON_EXEC=$PWD/other"; do
		rm -rf 'my run'
		# shellcheck disable=SC2086
		same <(env $choice ./torchrun worker.py 'a b') <(env $choice trace-run -o 'my run' ./torchrun worker.py 'a b')
		[ "$(cat 'my run'/rank-[01].rp | grep -c '^proc.*size=2 .*state=exited')" = 2 ]
	done
}
