#!/usr/bin/env bash
# run.sh BUILD [TARGET...]: runs libFuzzer for FUZZ_SECONDS on each line of `targets`, JOBS at a time.
# BUILD/fuzz keeps each target's corpus for the next run, its log, and the inputs that broke it.
set -euo pipefail
export BUILD=$1
shift
# shellcheck source=test/env.sh
. "$(dirname "$0")/../env.sh"
export WORK=$BUILD/fuzz TARGETS=$ROOT/test/fuzz/targets

# A large allocation fails. That ends our code, which is a finding; the OTF2 library reports it.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=256:malloc_context_size=5 UBSAN_OPTIONS=print_stacktrace=1
mapfile -t all < <(awk '/^[a-z]/ { print $1 }' "$TARGETS")
[ $# -gt 0 ] || set -- "${all[@]}"

# Sets seeds, program and arguments.
look_up() {
	read -r _ seeds program arguments < <(grep "^$1[[:space:]]" "$TARGETS") ||
		{ echo "there is no target $1; see $TARGETS" >&2 && exit 2; }
}

# The entropic schedule would take over a third of the time.
run_target() {
	local seeds program arguments scratch status=0 home=$WORK/targets/$1 TIMEFORMAT='%0R s, %1U s + %1S s of CPU'
	look_up "$1"
	[ -d "$WORK/seeds/$seeds" ] || { echo "$1: skipped, since it is not built in" && return; }
	scratch=$(mktemp -d -p /dev/shm) && mkdir -p "$home/corpus" "$scratch/a" && cd "$scratch" || return
	# shellcheck disable=SC2086
	{ time FILES=$(cat "$WORK/seeds/$seeds.files" 2>/dev/null || echo in) "$WORK/fuzzers/$program" "$home/corpus" "$WORK/seeds/$seeds" \
		-max_total_time="${FUZZ_SECONDS:-600}" -timeout="${FUZZ_TIMEOUT:-10}" -print_funcs=0 -print_final_stats=1 \
		-entropic=0 -artifact_prefix="$home/" -ignore_remaining_args=1 $arguments; } >"$home/log" 2>&1 || status=1
	rm -r "$scratch"
	echo "$1: $(awk '/executed_units/ { print $2 }' "$home/log") inputs in $(tail -n 1 "$home/log")"
	[ "$status" = 0 ] || echo "$1: FAILED; see $home/log"
	return "$status"
}
export -f look_up run_target

programs=()
for target; do
	look_up "$target"
	programs+=("$WORK/fuzzers/$program")
done
make -s -C "$ROOT" -f GNUmakefile -f test/fuzz/fuzz.mk BUILD="$WORK" CC="${FUZZ_CC:-clang}" \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' "${programs[@]}"
if [ ! -d "$WORK/seeds" ]; then
	rm -rf "$WORK/seeds.new" && mkdir "$WORK/seeds.new"
	(cd "$WORK/seeds.new" && "$ROOT/test/fuzz/seeds.sh")
	mv "$WORK/seeds.new" "$WORK/seeds"
fi
printf '%s\0' "$@" | xargs -0 -n 1 -P "${JOBS:-$(nproc)}" bash -c 'run_target "$@"' -
