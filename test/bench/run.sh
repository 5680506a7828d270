#!/usr/bin/env bash
# run.sh BUILD [GROUP...]: times each tool against its peer. The method is in rankpipe-bench(7).
set -eu
BUILD=$1
shift
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=test/env.sh
. "$here/../env.sh"

# best RUNS COMMAND...: the shortest wall time. Output goes to a fresh file called out.
best() {
	local runs=$1 start
	shift
	for ((; runs > 0; runs--)); do
		rm -f out
		sync
		start=$EPOCHREALTIME
		"$@" >out
		echo "$start $EPOCHREALTIME"
	done | awk 'NR == 1 || $2 - $1 < least { least = $2 - $1 } END { print least }'
}

# row WORK PEER OURS THEIRS UNIT TARGET: the target is ">=N" for theirs over ours, or "<=N" for ours over theirs.
row() {
	awk -v work="$1" -v peer="$2" -v ours="$3" -v theirs="$4" -v unit="$5" -v target="$6" 'BEGIN {
		faster = target ~ /^>/
		ratio = faster ? theirs / ours : ours / theirs
		met = faster ? ratio >= substr(target, 3) + 0 : ratio <= substr(target, 3) + 0
		printf "%-28s %-20s %8.4g %8.4g %-3s %7.3f %-7s %s\n", work, peer, ours, theirs, unit, ratio, target, met ? "met" : "MISSED"
	}'
}

absent() {
	printf '%-28s %-20s absent\n' "$1" "$2"
}

same() {
	[ "$2" = "$3" ] || { echo "$1: the result differs from the peer's" >&2 && exit 1; }
}

printf '%-28s %-20s %8s %8s %-3s %7s %s\n' work peer ours peer '' ratio target
if [ $# = 0 ]; then
	for file in "$here"/*.sh; do
		[ "$file" -ef "$0" ] || set -- "$@" "$(basename "$file" .sh)"
	done
fi
for group; do
	[ -e "$here/$group.sh" ] || { echo "there is no group of benchmarks called $group" >&2 && exit 2; }
done

# Each group has a directory and variables of its own. It names its background job in $job.
for group; do
	(
		work=$(mktemp -d) job=
		trap '[ -z "$job" ] || { kill "$job"; wait "$job"; }; rm -rf "$work"' EXIT
		cd "$work"
		# shellcheck source=/dev/null
		. "$here/$group.sh"
	)
done
