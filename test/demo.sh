#!/usr/bin/env bash
# demo.sh BUILD: measures one small MPI program, hangs another, and shows the reports.
set -eu
BUILD=$1
# shellcheck source=test/env.sh
. "$(dirname "$0")/env.sh"
work=$(mktemp -d)
job=
trap '[ -z "$job" ] || { kill "$job"; wait "$job" || true; }; rm -rf "$work"' EXIT
cd "$work"

show() {
	printf '\n$ %s\n' "$1"
	eval "${1/mpirun -n/mpi}"
}

cp "$BUILD"/test/apps/{heat,hang} .
show 'mpirun -n 4 trace-run --trace -o run -- ./heat'
show "mpirun -n 4 trace-gather 'run/rank-%r.rp' | idtuple-normalize | trace-sort | thresh-report"
show 'stack-merge --at 50% --places mpi run'
show 'trace-plot page run -o run.html'

show 'mpirun -n 8 trace-run -o stuck --hang-timeout 1s --kill-on-hang -- ./hang >log 2>&1' || [ $? = 124 ]
show 'deadlock-report stuck' || [ $? = 1 ]
show 'trace-plot page stuck -o stuck.html'
mkdir -p "$BUILD/demo"
cp run.html stuck.html "$BUILD/demo"

printf '\n$ mpirun -n 8 ./hang &\n'
"${MPIRUN[@]}" -n 8 ./hang >ready 2>&1 </dev/null &
job=$!
while kill -0 "$job" && [ "$(grep -c ready ready)" != 8 ]; do sleep 0.1; done
sleep 0.5
show "stack-grab --job $job | stack-merge" || echo 'The message above says what keeps stack-grab from looking.'

printf '\nOpen these in a browser:\n'
printf '  %s\n' "$BUILD"/demo/{run,stuck}.html
