# shellcheck shell=bash disable=SC2154
# trace-run --sample, beside perf record with DWARF call graphs at the same rate.

perf_record() {
	perf record -q -F 200 --call-graph dwarf,16384 "$@"
}

# own_shares RUN: each last function of the main thread outside MPI, with its percentage of them all.
own_shares() {
	awk -F'\t' '$1 == "prof" && $2 ~ /thread=0$/ && $6 ~ /samples=/ { sub(/.*;/, "", $5); sub(/\|.*/, "", $5); own[$5] += $4; all += $4 }
		END { for (name in own) print name, 100 * own[name] / all }' "$1"/rank-0.rp
}

# worst_share RUN TRUTH: the largest error, in points, for the "name seconds" lines that split printed.
worst_share() {
	awk -F'[ \t]' 'NR == FNR { truth[$1] = $2; all += $2; next }
		{ n = split($0, column, "\t") }
		$1 == "prof" && $2 ~ /thread=0$/ { for (name in truth) if (index(column[5], ";" name "|")) ours[name] += $4 / 1e9 }
		END { for (name in truth) { error = 100 * (ours[name] - truth[name]) / all; if (error ^ 2 > worst ^ 2) worst = error }
			print worst < 0 ? -worst : worst }' "$2" "$1"/rank-0.rp
}

for way in 'perf events' ptrace; do
	[ "$way" = ptrace ] && forbid=("$BUILD/test/apps/forbid" perf) || forbid=()
	"${forbid[@]}" trace-run --sample -o known -- "$BUILD/test/apps/split" 100 >truth
	row "known split, $way" '3 points off' "$(worst_share known truth)" 3 pt '<=1'
done

# A script that runs the program and then notes the processor time and memory of trace-run's processes.
cat >observed <<'END'
#!/bin/bash
"$@"
for ((pid = PPID; ; pid = $(awk '/^PPid/ { print $2 }' /proc/$pid/status))); do
	[ "$(</proc/$pid/comm)" = trace-run ] || break
	awk -v tick="$(getconf CLK_TCK)" '{ print ($14 + $15) / tick }' /proc/$pid/stat >>own.time
	grep -E '^Rss(Anon|Shmem)' /proc/$pid/status >>own.memory
done
times >job.time
echo "$EPOCHREALTIME" >ended
END
chmod +x observed

# The percentage of the job's processor time that trace-run took.
own_part() {
	awk 'NR == FNR { own += $1; next } FNR == 2 { split($0, t, /[ms ]+/); print 100 * own / (60 * (t[1] + t[3]) + t[2] + t[4]) }' own.time job.time
}

if has_lammps && perf_record -o perf.data true 2>/dev/null; then
	sed 's/^run.*/run 7500/; s/^thermo.*//' "$MELT" >in.long
	lammps=(lmp -in in.long -log none -screen none)
	mpi 1 trace-run -v --sample -o sampled -- ./observed "${lammps[@]}" 2>said
	thresh-report --table sampled >table
	ready=$(awk -v now="$EPOCHREALTIME" '{ print now - $1 }' ended)
	row "sampling's processor time" '1% of the job' "$(own_part)" 1 % '<=1'
	row "trace-run's memory" '30 MB' "$(awk '{ kb += $2 } END { print kb / 1000 }' own.memory)" 30 MB '<=1'
	row 'samples not unwound' '1%' "$(awk '/ samples, / { print 100 * $6 / $4 }' said)" 1 % '<=1'
	row 'from the end to the report' '0.5 s' "$ready" 0.5 s '<=1'

	mpi 1 perf record -q -F 200 --call-graph dwarf,16384 -o perf.data "${lammps[@]}"
	row 'a sampled profile' 'perf record' "$(($(wc -c <sampled/rank-0.rp) / 1000))" "$(($(wc -c <perf.data) / 1000))" kB '>=20'
	row 'reporting on samples' 'perf script' "$(best 3 thresh-report --table sampled)" "$(best 1 perf script -i perf.data)" s '>=1'
	perf report -i perf.data --stdio --no-children -g none --sort sym --dsos liblammps.so.0 --percentage relative 2>/dev/null |
		awk '$2 == "[.]" && ++n <= 5 { print $3, $1 + 0 }' >theirs
	row "LAMMPS's top functions" "3 points off perf's" "$(own_shares sampled | awk 'NR == FNR { ours[$1] = $2; next }
		{ error = ours[$1] - $2; if (error ^ 2 > worst ^ 2) worst = error } END { print FNR ? sqrt(worst ^ 2) : 100 }' - theirs)" 3 pt '<=1'

	# Stops slow down in the first 20 seconds, so this run is longer.
	sed -i 's/^run.*/run 25000/' in.long
	rm own.time own.memory
	mpi 1 "$BUILD/test/apps/forbid" perf trace-run --sample -o sampled -- ./observed "${lammps[@]}"
	row 'the same without perf events' '1% of the job' "$(own_part)" 1 % '<=1'
else
	absent 'sampling LAMMPS' 'perf record'
fi
