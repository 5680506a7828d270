load common

setup_file() {
	if has_kokkos; then
		build_kokkos "$ROOT/test/apps/kokkos.cpp" "$BATS_FILE_TMPDIR/kokkos"
	fi
}

setup() {
	has_kokkos || skip 'libtrilinos-kokkos-dev is not installed'
	cd "$BATS_TEST_TMPDIR" || return
	PROGRAM=$BATS_FILE_TMPDIR/kokkos
}

# The patterns need the ranks' sleeps to be within 1% of each other, which a busy machine may upset.
threshold_holds() {
	mpi 2 trace-run -o run -- "$PROGRAM" "$1" || exit
	thresh-report run >report || exit
	grep -E '[0-9.e]+ sec [0-9.]+% [0-9.]+% 0.[0-9]+% 100.0% 0.00e\+00 1 all_ranks_region \[region\]' report &&
		grep -E '[0-9.e]+ sec [0-9.]+% [0-9.]+% [1-9][0-9.]+% 100.0% 0.00e\+00 1 rank_1_region \[region\]' report
}

@test "a short region on one rank of two stays in the report" {
	eventually threshold_holds one
	eventually threshold_holds both
}

@test "kernels, copies, MPI under regions, and the allocations at the peak" {
	mpi 2 trace-run -o run -- "$PROGRAM" work
	try 'thresh-report -t 0 run'
	for row in '1 f [region]' '1 "z"="x" (HOST->HOST) [copy]' '1 prefix [scan]' '1 dot [reduce]' '{lambda(int)#1} [for]' \
		$'MAX MEMORY ALLOCATED: 64.0 kB\nMPI RANK WITH MAX MEMORY: 1\nALLOCATIONS AT TIME OF HIGH WATER MARK:\n  75.0% f/y\n  25.0% f/x\n\n' \
		'Host process high water mark'; do
		has "$output" "$row"
	done
	calls run | grep -x 'norm;MPI_Allreduce calls=1 bytes=8'
}

@test "a pop too many and a region left open" {
	try "trace-run -o run -- $PROGRAM sloppy"
	says 'ended a region when none was open'
	try 'thresh-report run'
	has "$output" $'counted until then):\n  forgotten'
}

@test "loaded by Kokkos alone, the probe writes its records" {
	KOKKOS_PROFILE_LIBRARY=$BUILD/lib/librankpipe-probe.so mpi 2 "$PROGRAM" work
	try 'thresh-report -t 0 rankpipe-run'
	has "$output" '1 dot [reduce]'
	has "$output" 'MPI RANK WITH MAX MEMORY: 1'
}

@test "sections are recorded, also where they overlap regions" {
	trace-run -o run -- "$PROGRAM" sections
	run -0 calls run
	has "$output" 'a;section calls=1'
	has "$output" 'b;kernel calls=1'
}

@test "another tool stays in its place, with one warning" {
	echo 'int puts(const char *); void kokkosp_init_library(void) { puts("their tool"); }' | cc -shared -fPIC -o theirs.so -x c -
	KOKKOS_PROFILE_LIBRARY=$PWD/theirs.so try "mpi 2 trace-run -o run -- $PROGRAM work"
	has "$output" 'their tool'
	says 'Kokkos has loaded another tool in place of the probe'
	says_lines 1
}

@test "a GPU kernel gets the time of Kokkos 4's fences around it, unless they are turned off" {
	longer_than_kernel() { awk -F'\t' '$1 == "prof" && $4 >= 99000000 { print $5 }' run/rank-0.rp; }
	try "trace-run -o run $APPS/fenced-kernels"
	[ -z "$output$stderr" ]
	[ "$(calls run | tr '\n' ,)" = "big calls=1,the user's calls=1," ]
	has "$(longer_than_kernel)" 'big||for'
	trace-run -o run --no-kokkos-fences "$APPS/fenced-kernels"
	has "$(longer_than_kernel)" "the user's||fence"
}
