#!/usr/bin/env bash
# run.sh BUILD [FILE.bats...]: runs the test files, JOBS at a time, and ends with a count.
set -u
export BUILD=$1
shift
here=$(dirname "$0")
[ $# -gt 0 ] || set -- "$here"/*.bats
rm -rf "$BUILD/tap" && mkdir -p "$BUILD/tap"

# A file that bats itself fails on counts as a failed test.
run_file() {
	local tap
	tap=$BUILD/tap/$(basename "$1" .bats)
	bats --tap --timing --print-output-on-failure "$1" >"$tap" 2>&1 </dev/null ||
		grep -q '^not ok' "$tap" || echo "not ok $1 did not run to its end" >>"$tap"
	printf '# %s\n%s\n' "$1" "$(<"$tap")"
}
export -f run_file

# Those that look for "the one MPI job on this host" must have it to themselves.
alone='^# Runs alone'
grep -LZ "$alone" "$@" | xargs -0 -r -n 1 -P "${JOBS:-$(nproc)}" bash -c 'run_file "$@"' -
grep -lZ "$alone" "$@" | xargs -0 -r -n 1 bash -c 'run_file "$@"' -
cat "$BUILD"/tap/* >"$BUILD/tests.tap"
"$here/count.sh" "$BUILD/tests.tap"
