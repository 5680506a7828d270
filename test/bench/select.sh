# shellcheck shell=bash
# Cutting and checking a generated trace.

make-trace "${SPANS:-5000000}" >trace.rp
ours=$(best 5 trace-select --rank 3 trace.rp)
expected=$(grep -v '^#' out | cksum)
theirs=$(best 5 grep -F /rank=3/ trace.rp)
same 'trace-select --rank' "$expected" "$(cksum <out)"
row 'trace-select --rank' 'grep -F' "$ours" "$theirs" s '<=1'

ours=$(best 5 trace-stat trace.rp)
expected=$(awk '$1 == "records" { print $2 + 2, "trace.rp" }' out)
theirs=$(best 5 wc -l trace.rp)
same trace-stat "$expected" "$(cat out)"
row trace-stat 'wc -l' "$ours" "$theirs" s '<=3'

# The trace again and again, each time with the same spans in the window.
copies=$((5000000000 / $(wc -c <trace.rp) + 1))
expected=$((copies * $(trace-select --from 1ms --to 3ms trace.rp | grep -c ^span)))
for ((; copies > 0; copies--)); do cat trace.rp; done |
	/usr/bin/time -o peak -f %M trace-select --from 1ms --to 3ms | grep -c ^span >out
same 'a window of a 5 GB pipe' "$expected" "$(cat out)"
row 'a window of a 5 GB pipe' '64 MB' "$(awk '{ print $1 / 1024 }' peak)" 64 MB '<=1'
rm trace.rp
