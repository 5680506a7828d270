# shellcheck shell=bash disable=SC2154
# What measuring costs, and reporting on many regions.

# least COMMAND...: the smallest number that it prints in five runs.
least() {
	for _ in 1 2 3 4 5; do "$@" 2>/dev/null | grep -E '^[0-9.]+$'; done | sort -n | head -n 1
}

# Of a file with an odd number of lines.
median() {
	sort -n "$1" | awk '{ v[NR] = $1 } END { print v[(NR + 1) / 2] }'
}

if has_kokkos; then
	build_kokkos "$here/../apps/kokkos.cpp" kokkos
	echo 'void kokkosp_push_profile_region(const char *s) {} void kokkosp_pop_profile_region(void) {}' |
		cc -O2 -shared -fPIC -o empty.so -x c -
	ours=$(least mpi 1 trace-run -o run ./kokkos push)
	row 'region push and pop' 'an empty tool' "$ours" "$(KOKKOS_PROFILE_LIBRARY=$PWD/empty.so least mpi 1 ./kokkos push)" ns '<=2.5'
	row 'an allocation, of 1,000,000' 'one of 100,000' "$(least mpi 1 trace-run -o run ./kokkos allocate 1000000)" \
		"$(least mpi 1 trace-run -o run ./kokkos allocate 100000)" ns '<=1.5'
else
	absent 'region push and pop' Kokkos
fi

patterns=(blocking non-blocking test probe collective threads)

# chatty PREFIX PATTERN [ROUNDS]: runs that program after the words of PREFIX. Nothing is bound to a
# core, or a rank's threads and its trace-run would share one. Nor does a poll yield the core.
chatty() {
	rm -rf ./*_trace
	# shellcheck disable=SC2086
	OMPI_MCA_hwloc_base_binding_policy=none mpi 1 env OMPI_MCA_mpi_yield_when_idle=0 $1 "$BUILD/test/apps/chatty" "${@:2}" 2>/dev/null | grep -E '^-?[0-9.]+( |$)'
}

# The middle result of five runs.
typical() {
	for _ in 1 2 3 4 5; do chatty "$@"; done | sort -n | sed -n 3p
}

kilobytes() {
	du -sb "$1" | awk '{ print $1 / 1000 }'
}

for pattern in "${patterns[@]}"; do
	read -r added readings < <(typical 'trace-run -o run' "$pattern")
	row "profiled: $pattern" 'two clock readings' "$added" "$readings" ns '<=2'
done

if command -v eztrace >/dev/null; then
	traced='trace-run -o run --trace --sample' eztrace='eztrace -t openmpi'
	for pattern in "${patterns[@]}"; do
		read -r added _ < <(typical "$traced" "$pattern")
		read -r theirs _ < <(typical "$eztrace" "$pattern")
		row "traced: $pattern" EZTrace "$added" "$theirs" ns '>=3'
	done
	# Here the calls come without a pause, so the program waits if trace-run cannot keep up.
	read -r added _ < <(typical "$traced" non-blocking)
	unhindered=$(typical '' non-blocking 1000000 | awk -v added="$added" '{ print $1 + added }')
	row 'a call, with -z flat out' 'never waiting' "$(typical "$traced -z" non-blocking 1000000)" "$unhindered" ns '<=1.2'
	same 'traced calls' 3000003 "$(zgrep -cE '^span.*MPI_(Irecv|Isend|Waitall|Send|Wait)\|' run/rank-0.rp.gz)"
	chatty "$eztrace" non-blocking 1000000 >/dev/null
	row '  its size' EZTrace "$(kilobytes run)" "$(kilobytes chatty_trace)" kB '<=0.5'
	if has_lammps; then
		sed -E 's/^run.*/run 3000/' "$MELT" >long.in
		# shellcheck disable=SC2086
		mpi 2 $traced -z lmp -in long.in -log none >/dev/null && mpi 2 $eztrace lmp -in long.in -log none >/dev/null 2>&1
		row "size of LAMMPS's trace, -z" EZTrace "$(kilobytes run)" "$(kilobytes lmp_trace)" kB '<=0.5'
	fi
else
	absent 'a traced MPI call' EZTrace
fi

for load in 'requests 1000000' 'communicators 100000'; do
	read -ra words <<<"$load"
	row "${words[1]} ${words[0]}" unmeasured "$(best 3 mpi 1 trace-run -o run "$BUILD/test/apps/hazards" "${words[@]}")" \
		"$(best 3 mpi 1 "$BUILD/test/apps/hazards" "${words[@]}")" s '<=2'
done

if has_lammps; then
	for _ in {1..21}; do
		best 1 mpi 2 lmp -in "$MELT" -log none >>plain
		best 1 mpi 2 trace-run -o run lmp -in "$MELT" -log none >>measured
	done
	row "LAMMPS's melt" unmeasured "$(median measured)" "$(median plain)" s '<=1.02'
else
	absent "LAMMPS's melt" LAMMPS
fi

mpi 4 trace-run -o run "$BUILD/test/apps/steps" distinct=100000
row 'report of 100,000 regions' '1 s' "$(best 5 thresh-report run)" 1 s '<=1'
row 'the same, printing every row' '1 s' "$(best 5 thresh-report --threshold 0 run)" 1 s '<=1'
