# shellcheck shell=bash disable=SC2016
# The filters, on a generated trace and on one of LAMMPS. TRACES and ROWS choose among them.

trace_generated() {
	make-trace "${SPANS:-5000000}"
}

# A real run of the peptide example on 16 ranks. Its 300 steps give about as many bytes as the other trace.
trace_lammps() {
	local example=${MELT%/*}/../peptide
	sed "s|data.peptide|$example/&|; s/^run.*/run $((${SPANS:-5000000} * 3 / 50000))/" "$example/in.peptide" >in.peptide
	MPI_TIMEOUT=600 mpi 16 trace-run --trace --sample -o peptide -- lmp -in in.peptide -log none -screen none
	idtuple-normalize peptide
	rm -r peptide
}

has() {
	command -v "$1" >/dev/null
}

# peer RUNS WORK PEER TARGET COMMAND...: a row against $ours, once the command in $digest has given
# $expected for the peer's output too. Leaves its time in $theirs.
peer() {
	theirs=$(best "$1" "${@:5}")
	same "$2" "$expected" "$($digest <out)"
	row "$2" "$3" "$ours" "$theirs" s "$4"
}

# measure DIGEST COMMAND...: sets what `peer` compares with.
measure() {
	digest=$1
	ours=$(best 5 "${@:2}")
	expected=$($digest <out)
}

gnu_sort() {
	sort --parallel="$(nproc)" -s -t $'\t' "$@"
}

# duck QUERY: on the table `records`, into out.
duck() {
	duckdb -c "SET threads = $(nproc); CREATE VIEW records AS FROM read_csv('bare.rp', delim = '\t', quote = '',
		escape = '', nullstr = '-', header = false, auto_detect = false, columns = {kind: 'VARCHAR', id: 'VARCHAR',
		time: 'BIGINT', value: 'BIGINT', path: 'VARCHAR', attrs: 'VARCHAR'});
		COPY ($1) TO 'out' (DELIMITER '\t', QUOTE '', NULLSTR '-', HEADER false, USE_TMP_FILE false)"
}

rows_sort() {
	measure 'digest-order id' trace-sort trace.rp
	mv out sorted.rp
	peer 2 trace-sort 'GNU sort' '>=10' gnu_sort -S 2G -k2,2 -k3,3n trace.rp
	if has duckdb; then
		peer 2 trace-sort 'DuckDB ORDER BY' '>=6' duck 'FROM records ORDER BY id, time'
	else
		absent trace-sort 'DuckDB ORDER BY'
	fi
	row trace-sort cat "$ours" "$(best 5 cat trace.rp)" s '<=2'

	measure 'digest-order id' /usr/bin/time -o peak -f %M trace-sort --memory 64M trace.rp
	peer 2 'trace-sort --memory 64M' 'GNU sort -S 64M' '>=6' gnu_sort -S 64M -k2,2 -k3,3n trace.rp
	row '  its resident memory' '64 + 16 MB' "$(awk '{ print $1 / 1024 }' peak)" 80 MB '<=1'

	measure 'digest-order time' trace-sort --by time trace.rp
	peer 2 'trace-sort --by time' 'GNU sort' '>=6' gnu_sort -S 2G -k3,3n trace.rp

	measure 'digest-order id' trace-sort sorted.rp
	gnu_sort -S 2G -k2,2 -k3,3n -o sorted.rp sorted.rp # It has its own order of ids.
	peer 2 'trace-sort, sorted input' 'GNU sort' '>=6' gnu_sort -S 2G -k2,2 -k3,3n sorted.rp
	rm sorted.rp
}

# The amount of each id and path, children excluded: from prof records, or from a peer's lines of
# kind, id, path and sum. Only a region has spans inside it, and frames are compared by name.
self_amounts() {
	mawk -F'\t' '$1 !~ /^(prof|span|sample)$/ { next }
	$1 == "prof" { $3 = $5 }
	{
		n = split($3, frames, ";"); key = $2
		for (i = 1; i <= n; i++) { parent = key; split(frames[i], parts, "|"); key = key ";" parts[1] }
		sum[key] += $4
		if ($1 == "span" && frames[n - 1] ~ /\|region$/) sum[parent] -= $4
	}
	END { for (key in sum) if (sum[key]) printf "%s %.0f\n", key, sum[key] }' | sort | cksum
}

rows_fold() {
	local report tool lines
	local group='SELECT kind, id, path, sum(value) FROM records GROUP BY ALL'
	report=$(best 5 thresh-report trace.rp)
	mv out report
	measure self_amounts trace-fold trace.rp
	same thresh-report "$(cat report)" "$(thresh-report out)"
	peer 2 trace-fold mawk '>=25' mawk -F'\t' '!/^#/ { sum[$1 "\t" $2 "\t" $5] += $4 }
		END { for (key in sum) printf "%s\t%.0f\n", key, sum[key] }' trace.rp
	lines=$(best 5 wc -l trace.rp)
	row trace-fold 'wc -l' "$ours" "$lines" s '<=4'
	row thresh-report 'wc -l' "$report" "$lines" s '<=4'
	if has duckdb; then
		peer 2 trace-fold 'DuckDB GROUP BY' '>=6' duck "$group"
		row thresh-report 'DuckDB GROUP BY' "$report" "$theirs" s '>=6'
	else
		for tool in trace-fold thresh-report; do absent $tool 'DuckDB GROUP BY'; done
	fi
}

# The generated trace has no messages; waits.sh has a simulated job instead.
rows_waits() {
	[ "$trace" != lammps ] || row wait-report trace-sort "$(best 5 wait-report trace.rp)" "$(best 5 trace-sort trace.rp)" s '<=3'
}

four_filters() {
	trace-cat raw.rp | idtuple-normalize | trace-sort | thresh-report
}

four_cats() {
	# shellcheck disable=SC2002
	cat raw.rp | cat | cat | cat >/dev/null
}

# On the trace as sources write it, with nodes that have no numbers yet.
rows_pipe() {
	sed 's/node=[0-9]*:/node=?:/' trace.rp >raw.rp
	measure cksum idtuple-normalize raw.rp
	peer 5 idtuple-normalize cat '<=2' cat trace.rp
	measure cksum four_filters
	same 'the pipe' "$expected" "$(thresh-report trace.rp | cksum)"
	row 'four filters in a pipe' 'four cats' "$ours" "$(best 5 four_cats)" s '<=4'
	rm raw.rp
}

unpacked() {
	zcat | cksum
}

write_gzip() {
	trace-cat -o trace.rp.gz trace.rp && mv trace.rp.gz out
}

rows_gzip() {
	local size
	has pigz || { absent 'writing .rp.gz' 'pigz -1' && absent 'reading .rp.gz' 'pigz -d' && return; }
	measure unpacked write_gzip
	mv out trace.rp.gz
	peer 3 'writing .rp.gz' 'pigz -1' '>=1.3' pigz -1 -p "$(nproc)" -c trace.rp
	size=$(wc -c <out)
	printf '%-28s %-20s %8.4g %8.4g MB\n' '  its size' 'pigz -1' "$(wc -c <trace.rp.gz)e-6" "${size}e-6"
	measure cksum trace-cat trace.rp.gz
	peer 3 'reading .rp.gz' 'pigz -d' '>=1.5' pigz -d -p "$(nproc)" -c trace.rp.gz
	rm trace.rp.gz
}

# A thousand runs, so that seconds read as milliseconds a run.
start_often() {
	xargs -n 1 "$1" <names
}

rows_start() {
	local tool
	head -n 10 bare.rp >ten.rp
	for _ in {1..1000}; do echo ten.rp; done >names
	theirs=$(best 3 start_often cat)
	for tool in trace-cat idtuple-normalize trace-sort thresh-report; do
		ours=$(best 3 start_often $tool)
		$tool ten.rp >once
		same $tool $((1000 * $(wc -c <once))) "$(wc -c <out)"
		row "start-up of $tool" cat "$ours" "$theirs" ms '<=2'
	done
}

for trace in ${TRACES:-generated lammps}; do
	if [ "$trace" = lammps ] && ! has_lammps; then
		absent 'the trace of LAMMPS' LAMMPS
		continue
	fi
	"trace_$trace" >trace.rp
	grep -v '^#' trace.rp >bare.rp
	echo "$trace: $(wc -l <bare.rp) records, $(($(wc -c <trace.rp) / 1000000)) MB"
	for rows in ${ROWS:-sort fold waits pipe gzip start}; do
		"rows_$rows"
	done
	rm trace.rp bare.rp
done
