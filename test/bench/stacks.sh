# shellcheck shell=bash
# Taking the stacks of 17 hung ranks; merging and judging a million.

each_rank() {
	for pid in "${pids[@]}"; do
		"$@" "$pid" 2>/dev/null
	done
}

against() {
	local theirs
	theirs=$(best 2 each_rank "${@:3}")
	same stack-grab 15 "$(grep -c '^#.*PMPI_Barrier' out)"
	row 'stack-grab, 17 ranks' "$1" "$ours" "$theirs" s "$2"
}

"${MPIRUN[@]}" --timeout 600 -n 17 "$BUILD/test/apps/hang" >ready </dev/null 2>&1 &
job=$!
until [ "$(grep -c ready ready)" = 17 ]; do sleep 0.1; done
mapfile -t pids < <(pgrep -P "$job")
ours=$(best 5 stack-grab --job "$job")
same stack-grab 15 "$(grep -c PMPI_Barrier out)"
against 'gdb -batch' '>=50' gdb -batch -ex 'thread apply all bt' -p
against 'eu-stack -s -m -i' '>=8' eu-stack -s -m -i -p
ours=$(best 5 stack-grab --vars --job "$job")
same 'stack-grab --vars' 17 "$(grep -c '^var.*;main|[^;]*name=rank ' out)"
theirs=$(best 2 each_rank gdb -batch -ex 'thread apply all bt full' -p)
row 'the same with --vars' 'gdb, bt full' "$ours" "$theirs" s '>=50'
kill "$job"
wait "$job" || true

# py-spy's --native also puts the two kinds of frames together.
spy=$ROOT/build/conda/envs/py-spy/bin/py-spy
if [ -x "$spy" ] && has_open_mpi && /usr/bin/python3 -c 'import mpi4py' 2>/dev/null; then
	"${MPIRUN[@]}" --timeout 600 -n 17 /usr/bin/python3 "$ROOT/test/python/job.py" rest >ready </dev/null 2>&1 &
	job=$!
	until [ "$(grep -o ready ready | wc -l)" = 17 ]; do sleep 0.1; done
	mapfile -t pids < <(pgrep -P "$job")
	ours=$(best 5 stack-grab --job "$job")
	expected=$(grep -c ';rest|job.py' out)
	theirs=$(best 3 each_rank "$spy" dump --native --pid)
	same 'stack-grab on Python' "$expected" "$(grep -c ' rest (job.py' out)"
	row 'stack-grab, 17 Python ranks' 'py-spy dump --native' "$ours" "$theirs" s '>=1'
	kill "$job"
	wait "$job" || true
else
	absent 'stack-grab, 17 Python ranks' py-spy
fi

# held LABEL MILLISECONDS OPTION...: as the thread itself sees it.
held() {
	"$BUILD/test/apps/victim" spin 200 >held &
	job=$!
	sleep 0.05
	stack-grab --count 200 --interval 5ms "${@:3}" "$job" >/dev/null
	kill -USR1 "$job"
	wait "$job"
	job=
	row "$1" "$2 ms" "$(cat held)" "$2" ms '<=1'
}

held 'a running thread is held for' 1
held 'the same with --vars' 2 --vars

count_paths() {
	cut -f5 stacks.rp | sort | uniq -c
}

make-stacks "${RANKS:-1000000}" >stacks.rp
ours=$(best 5 stack-merge stacks.rp)
expected=$(stack-merge --mpi-frames all stacks.rp | awk '/Branch/ { count = $6 } /sched_yield/ { print count }' | sort -n)
theirs=$(best 2 count_paths)
same stack-merge "$expected" "$(awk '{ print $1 }' out | sort -n)"
row 'stack-merge, a million' 'cut | sort | uniq -c' "$ours" "$theirs" s '>=10'
row 'its resident memory' '100 MB' "$(/usr/bin/time -f %M stack-merge stacks.rp 2>&1 >/dev/null | awk '{ print $1 / 1024 }')" 100 MB '<=1'
rm stacks.rp

judge() {
	deadlock-report barrier.rp || [ $? = 1 ]
}

make-barrier "${RANKS:-1000000}" >barrier.rp
ours=$(best 3 judge)
same deadlock-report 'Culprits: rank [77777]' "$(grep ^Culprits out)"
row 'deadlock-report, a million' '3 s' "$ours" 3 s '<=1'
rm barrier.rp
