#!/usr/bin/env bash
# run.sh BUILD [FILE.bats...]: runs the test files, JOBS at a time, and ends with a count.
set -u
export BUILD=$1
shift
here=$(dirname "$0")
[ $# -gt 0 ] || set -- "$here"/*.bats
rm -rf "$BUILD/tap" && mkdir -p "$BUILD/tap"

# Tests see nothing of the make that started them, of another rankpipe, or of a job around them.
for name in "${!RANKPIPE@}" "${!SLURM_@}" "${!PMI_@}" "${!PMIX_@}" "${!OMPI_COMM_@}" "${!KOKKOS_@}"; do
	[ "$name" = RANKPIPE_TEST_DATA ] || unset "$name"
done
unset MAKEFLAGS GNUMAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES MAKEFILES V PREFIX DESTDIR PKG_CONFIG_PATH MANPATH \
	RUNS BASELINE_DIR CHECK_METRICS MEASURE_LOCK
# shellcheck disable=SC2046
unset $(grep -ohE '\b[A-Z]+_FLAGS\b' "$here"/../include/rankpipe/*.mk)

# The sanitizers' own status is 1, which tests would take for a finding.
export ASAN_OPTIONS=exitcode=99:${ASAN_OPTIONS:-} UBSAN_OPTIONS=exitcode=99:${UBSAN_OPTIONS:-}

# These start first, so that no core is idle at the end. The others follow by size.
slowest=(deadlock page gather-faults gather manual grab run diff kokkos faults conventions plot)

slowest_first() {
	local file name place
	for file; do
		name=${file##*/}
		for ((place = 0; place < ${#slowest[@]}; place++)); do
			[ "${slowest[place]}.bats" != "$name" ] || break
		done
		echo "$place $(wc -c <"$file") $file"
	done | sort -k1,1n -k2,2nr | cut -d' ' -f3-
}

# Some files look for "the one MPI job on this host", and say so with "# Runs alone". Root can give
# them a process table of their own, and with it their own place for what MPI names after pids.
runs_alone() {
	grep -qs '^# Runs alone' "$1"
}

isolated() {
	local tmp status=0
	tmp=$(mktemp -d) && chmod 1777 "$tmp" || return
	# shellcheck disable=SC2016
	TMPDIR=$tmp unshare --pid --kill-child --mount-proc \
		bash -c 'mount -t tmpfs shm /dev/shm && [ -d "$BUILD" ] && [ -d "$TMPDIR" ] && "$@"; exit' - "$@" || status=$?
	rm -rf "$tmp"
	return $status
}

# A file that bats itself fails on, or that has no test, counts as a failed test.
run_file() {
	local tap bats=(bats --tap --timing --print-output-on-failure)
	tap=$BUILD/tap/$(basename "$1" .bats)
	if [ -n "$can_isolate" ] && runs_alone "$1"; then bats=(isolated "${bats[@]}"); fi
	{ "${bats[@]}" "$1" >"$tap" 2>&1 </dev/null && grep -q '^ok' "$tap"; } ||
		grep -q '^not ok' "$tap" || echo "not ok $1 did not run to its end" >>"$tap"
	printf '# %s\n%s\n' "$1" "$(<"$tap")"
}

can_isolate=$(isolated echo yes 2>/dev/null)
export can_isolate
export -f run_file runs_alone isolated

together=() alone=()
while read -r file; do
	if [ -z "$can_isolate" ] && runs_alone "$file"; then alone+=("$file"); else together+=("$file"); fi
done < <(slowest_first "$@")

# run_files JOBS FILE...
run_files() {
	[ $# = 1 ] || printf '%s\0' "${@:2}" | xargs -0 -n 1 -P "$1" bash -c 'run_file "$@"' -
}

# Tests wait much of the time, so there are more files at once than cores.
run_files "${JOBS:-$(($(nproc) + 2))}" "${together[@]}"
run_files 1 "${alone[@]}"
cat "$BUILD"/tap/* >"$BUILD/tests.tap"
"$here/count.sh" "$BUILD/tests.tap"
