load common

@test "traces become samples, with values only where they are in order" {
	hpctoolkit-db .
	try 'trace-cat .'
	framed <<-'EOF' | output_is
		sample  node=?:2831099776/rank=0/thread=0  100  30  main|app.c:10;solve(a\x3b b)|app.c:21;dot|app.c:30  -
		sample  node=?:2831099776/rank=0/thread=0  130  10  -  -
		sample  node=?:2831099776/rank=0/thread=0  140  60  main|app.c:10;??|libx.so+0x1f  -
		sample  node=?:2831099776/rank=0/thread=0  200  0  main|app.c:10;solve(a\x3b b)|app.c:21  -
		sample  node=?:18446744072245684096/rank=1/thread=0  150  -  main|app.c:10;solve(a\x3b b)|app.c:21  -
		sample  node=?:18446744072245684096/rank=1/thread=0  120  -  main|app.c:10  -
	EOF
}

@test "profiles count each cost once, and --loops adds loops" {
	hpctoolkit-db .
	try 'trace-cat --profile --loops meta.db | trace-fold | cut -sf4,5'
	records <<-'EOF' | output_is
		500000000  main;??|libx.so
		1000000000  main;solve(a\x3b b)
		2000000000  main;solve(a\x3b b);loop|app.c:20|loop
		4000000000  main;solve(a\x3b b);loop|app.c:20|loop;dot
	EOF
	trace-cat --profile . >expected
	rm trace.db
	trace-cat . | cmp - expected
}

@test "other tools name trace-cat" {
	hpctoolkit-db .
	for operand in . meta.db; do
		try -2 "trace-sort $operand"
		says 'looks like an HPCToolkit database; read it with trace-cat'
	done
}

@test "a damaged database gives an error with its place, never a crash" {
	mkdir good bad
	hpctoolkit-db good
	RANDOM=1
	for file in meta.db profile.db trace.db; do
		cp good/* bad
		truncate -s -1 "bad/$file"
		try -2 'trace-cat bad'
		says "bad/$file: byte "
		for round in {1..50}; do
			cp "good/$file" bad
			printf '%b' "\\x$((RANDOM % 100))" | dd of="bad/$file" bs=1 seek=$((RANDOM % $(wc -c <"good/$file"))) conv=notrunc status=none
			[ $((round % 2)) = 0 ] && mode=--loops || mode=--profile
			reads_or_refuses 'bad/.*\.db: ' trace-cat "$mode" bad
		done
	done
}

# Our figures for a database, as rows of expected.tsv with the thread spelt as in records.
figures() {
	trace-cat --inside-mpi "$1" | awk -F'\t' '$1 == "sample" {
		name = $5; sub(/.*;/, "", name); sub(/\|.*/, "", name)
		sum[$2 "\tsamples\t-"]++; sum[$2 "\tidle_samples\t-"] += $5 == "-"
		sum[$2 "\theld_ns\t" ($5 == "-" ? "<idle>" : name)] += $4
		if (!($2 in last)) print $2 "\tfirst_ns\t-\t" $3
		last[$2] = $3
	} END { for (k in sum) printf "%s\t%.0f\n", k, sum[k]; for (k in last) print k "\tlast_ns\t-\t" last[k] }'
	trace-cat --profile "$1" | awk -F'\t' '$1 == "prof" { split($6, attr, /[= ]/); sum[$2 "\texclusive\t" attr[2]] += $4 }
		END { for (k in sum) printf "%s\t%.0f\n", k, sum[k] }'
}

expected() {
	awk -F'\t' -v set="$1" '$1 == set && $3 ~ /samples|_ns|exclusive/ && $5 != "-" && $5 != 0 {
		id = tolower($2); node = 0
		for (i = 8; i < 16; i++) node = 16 * node + index("0123456789abcdef", substr(id, i, 1)) - 1
		if (sub(/ \(sec\)/, "", $4)) $5 *= 1e9
		sub(/ \(B\)/, "", $4)
		printf "node=?:%.0f%s\t%s\t%s\t%s\n", node, substr(id, 16), $3, $4, $3 == "exclusive" ? sprintf("%.0f", $5) : $5
	}' "$DATA/hpctoolkit/expected.tsv"
}

@test "real databases match their expected figures" {
	need_data hpctoolkit
	for name in small.d loops-perf.d loops-cuda-nvidia-t.d ping-pong-hpctoolkit; do
		same <(expected "$name" | sort) <(figures "$DATA/hpctoolkit/$name" | grep -v '	0$' | sort)
	done
}

@test "the pipeline shows a moment of a real trace" {
	need_data hpctoolkit
	trace-cat "$DATA/hpctoolkit/ping-pong-hpctoolkit" | idtuple-normalize | trace-sort >run.rp
	try 'stack-merge --at 50% run.rp'
	has "$output" '2 processes, 100% of total [0-1]'
	has "$output" '<idle>'
	try 'stack-merge --at 80% run.rp'
	has "$output" 'main() at ping-pong.c:'
}

@test "real measurements match their expected figures" {
	need_data hpctoolkit
	for name in small.m loops-cuda-nvidia-t.m; do
		same <(expected "$name" | sort) <(figures "$DATA/hpctoolkit/$name" 2>/dev/null |
			sed 's/held_ns	<idle>/idle_ns	-/; s/held_ns	??/busy_ns	-/' | grep -v '	0$' | sort)
	done
}
