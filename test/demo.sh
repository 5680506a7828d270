#!/usr/bin/env bash
# demo.sh BUILD: runs an MPI program that is slow, then hangs, then crashes, and shows the answers.
set -eu
BUILD=$1
# shellcheck source=test/env.sh
. "$(dirname "$0")/env.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$BUILD/test/apps/flow" .

# show STATUS COMMAND: prints the command and runs it. It must exit with STATUS.
show() {
	local status=0
	printf '$ %s\n' "$2"
	eval "${2/mpirun -n/mpi}" || status=$?
	[ "$1" = "$status" ] || [[ $1 = failure && $status != 0 ]] ||
		{ cat log >&2 && echo "demo: that command exited with $status" >&2 && exit 1; }
}

printf '\nThe program is test/apps/flow.c, which knows nothing of rankpipe.\n'
printf '\n== Where does its time go?\n'
show 0 'mpirun -n 4 trace-run --trace --sample -o run ./flow >log'
show 0 "mpirun -n 4 trace-gather 'run/rank-%r.rp' |
      idtuple-normalize | trace-sort | thresh-report --table"

printf '\n== Who makes the others wait?\n'
show 0 'wait-report --top 1 run | grep -A 2 ^CAUSES'

printf '\n== Why does it hang?\n'
show failure 'mpirun -n 4 trace-run --hang-timeout 1s --kill-on-deadlock -o hang ./flow hang >log 2>&1'
show 1 'deadlock-report --brief hang'

printf '\n== Why did it die?\n'
ulimit -c 0
show failure 'mpirun -n 4 trace-run -o crash ./flow crash >log 2>&1'
show 1 'deadlock-report --brief crash'

printf '\n== The whole story of each run, for a browser:\n'
mkdir -p "$BUILD/demo"
for run in run hang crash; do
	trace-plot page "$run" -o "$BUILD/demo/$run.html"
	echo "$BUILD/demo/$run.html"
done
