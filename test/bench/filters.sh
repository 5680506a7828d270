# shellcheck shell=bash
# Sorting and folding a generated trace.

# The peer orders ids as text, so compare each thread's times in order, and all lines in any.
digest() {
	grep -v '^#' out | sort -s -k2,2 | cut -f2,3 | cksum
	grep -v '^#' out | sort | cksum
}

make-trace "${SPANS:-5000000}" >trace.rp
ours=$(best 5 trace-sort trace.rp)
expected=$(digest)
theirs=$(best 2 sort --parallel="$(nproc)" -S 2G -s -k2,2 -k3,3n trace.rp)
same trace-sort "$expected" "$(digest)"
row trace-sort 'GNU sort' "$ours" "$theirs" s '>=6'

ours=$(best 5 trace-fold trace.rp)
expected=$(mawk -F'\t' '/^prof/ { split($6, calls, /[= ]/); printf "%s %s %.0f %d\n", $2, $5, $4, calls[2] }' out | sort | cksum)
# shellcheck disable=SC2016
theirs=$(best 2 mawk -F'\t' '$1 == "span" { key = $2 " " $5; sum[key] += $4; calls[key]++ }
END {
	for (key in sum) { parent = key; if (sub(/;[^;]*$/, "", parent)) below[parent] += sum[key] }
	for (key in sum) printf "%s %.0f %d\n", key, sum[key] - below[key], calls[key]
}' trace.rp)
same trace-fold "$expected" "$(sort out | cksum)"
row trace-fold mawk "$ours" "$theirs" s '>=25'
rm trace.rp
