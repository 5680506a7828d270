# shellcheck shell=bash disable=SC2016
# Reading other tools' files.

# The sum of the values of the records in `out` whose kind is $1 and whose path ends in $2.
total_of() {
	mawk -F'\t' -v kind="$1" -v end="$2\$" '$1 == kind && $5 ~ end { sum += $4 } END { printf "%.0f", sum }' out
}

# Eight ranks that each compute, exchange with a neighbour and reduce, $1 times.
halo_script() {
	mawk -v steps="$1" 'function at(what) { printf "%d %.0f %s\n", r, t += 100 + int(rand() * 900), what }
	BEGIN {
		print "clock 2000000000 0\nworld 0 1 2 3 4 5 6 7"
		for (r = 0; r < 8; r++) {
			print "thread", r, r; t = 0; at("call main")
			for (i = 0; i < steps; i++) {
				at("call step"); at("call compute"); at("return compute")
				at("enter MPI_Send"); at("send " (r + 1) % 8 " 0 1 4096"); at("leave MPI_Send")
				at("enter MPI_Recv"); at("recv " (r + 7) % 8 " 0 1 4096"); at("leave MPI_Recv")
				at("enter MPI_Bcast"); at("collective 0 0 0 8"); at("leave MPI_Bcast"); at("return step")
			}
			at("return main")
		}
	}'
}

# $1 events like PyTorch's, of eight threads, each parent after its three children.
chrome_json() {
	mawk -v events="$1" 'BEGIN {
		print "{\"traceEvents\": ["
		for (i = 0; i < events; i++)
			printf "%s{\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"%s\", \"pid\": 0, \"tid\": %d, \"ts\": 1714021%09d.%03d, \"dur\": %s, \"args\": {\"External id\": %d}}\n",
				i ? "," : "", i % 4 == 3 ? "layer" : "aten::op" i % 50, i / 4 % 8, i % 4 == 3 ? 10 * i - 31 + 10 : 10 * i + 10, i % 1000, i % 4 == 3 ? "35" : "7.25", i
		print "]}"
	}'
}

# $1 samples of 12 to 19 frames. Callers have few addresses, and the innermost frames many.
perf_text() {
	mawk -v samples="$1" 'BEGIN {
		for (i = 0; i < samples; i++) {
			printf "solver %d %d.%06d:     250000 cpu-clock: \n", 4000 + i % 4, 1000 + i / 4000, i % 4000 * 250
			path = int(rand() * rand() * 2000)
			for (depth = top = 12 + path % 8; depth > 0; depth--) {
				name = depth > 6 ? (path * 7 + depth * 13) % 500 + 7 : depth
				offset = depth == top ? int(rand() * 40) * 4 : 38
				printf "\t%16x app::Grid<double, 3>::stage%d+0x%x (/opt/app/lib/libsolver.so.3)\n", 4096 * name + offset, name, offset
			}
			print ""
		}
	}'
}

if command -v otf2-print >/dev/null && halo_script "${STEPS:-40000}" | otf2-archive halo traces; then
	ours=$(best 3 trace-cat halo)
	expected=$(grep -c '^span' out)
	theirs=$(best 2 sh -c 'exec otf2-print halo/traces.otf2 2>/dev/null')
	same 'trace-cat, OTF2' "$expected" "$(grep -c '^LEAVE' out)"
	row 'trace-cat, OTF2' otf2-print "$ours" "$theirs" s '>=3'
	rm -r halo
else
	absent 'trace-cat, OTF2' otf2-print
fi

if command -v jq >/dev/null; then
	chrome_json "${EVENTS:-1000000}" >trace.json
	ours=$(best 3 trace-cat trace.json)
	same 'trace-cat, Chrome JSON' "$(total_of span 'layer;aten::op[0-9]*')" \
		"$(jq '[.traceEvents[] | select(.name != "layer").dur] | add * 1000' trace.json)"
	theirs=$(best 2 jq length trace.json)
	row 'trace-cat, Chrome JSON' 'jq length' "$ours" "$theirs" s '>=4'
	/usr/bin/time -o small -f %M trace-cat trace.json >/dev/null
	chrome_json $((4 * ${EVENTS:-1000000})) >trace.json
	/usr/bin/time -o large -f %M trace-cat trace.json >/dev/null
	row 'Chrome JSON x 4, memory' 'the same x 1' $(($(cat large) / 1024)) $(($(cat small) / 1024)) MB '<=1.25'
	rm trace.json
else
	absent 'trace-cat, Chrome JSON' 'jq length'
fi

perf_text "${SAMPLES:-200000}" >perf.txt
ours=$(best 3 trace-cat perf.txt)
expected=$(trace-export --to folded out | sort | cksum)
theirs=$(best 2 mawk '
/^\t/ { sub(/^\t *[0-9a-f]+ /, ""); stack = substr($0, 1, index($0, "+0x") - 1) (stack ? ";" stack : ""); next }
NF { period = $4; next }
{ sum[stack] += period; stack = "" }
END { for (stack in sum) printf "%s %.0f\n", stack, sum[stack] }' perf.txt)
same 'trace-cat, perf script' "$expected" "$(sort out | cksum)"
row 'trace-cat, perf script' 'mawk collapse' "$ours" "$theirs" s '>=4'
rm perf.txt
