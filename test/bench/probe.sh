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

minus() {
	awk -v a="$1" -v b="$2" 'BEGIN { print a - b }'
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

under_eztrace() {
	rm -rf ./*_trace
	mpi 1 eztrace -t openmpi "$BUILD/test/apps/selfsend"
}

if command -v eztrace >/dev/null; then
	for _ in {1..15}; do
		mpi 1 "$BUILD/test/apps/selfsend" >>bare
		mpi 1 trace-run -o run --trace "$BUILD/test/apps/selfsend" >>traced
		under_eztrace 2>/dev/null | grep -E '^[0-9.]+$' >>peer
	done
	same 'traced calls' 1000000 "$(grep -c ^span run/rank-0.rp)"
	row 'added to a traced MPI call' EZTrace "$(minus "$(median traced)" "$(median bare)")" "$(minus "$(median peer)" "$(median bare)")" ns '>=3'
else
	absent 'added to a traced MPI call' EZTrace
fi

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
