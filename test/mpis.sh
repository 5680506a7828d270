#!/usr/bin/env bash
# mpis.sh BUILD [MPI...]: runs the tests of the probe and trace-run with each of these MPIs, all from the one build.
# FILTER chooses among the tests. Those tagged same-with-any-mpi are left to make test.
set -u
here=$(cd "$(dirname "$0")" && pwd)
build=$(cd "$1" && pwd)
envs=$here/../build/conda/envs
shift
[ $# -gt 0 ] || set -- mpich openmpi5 mpich5 mpich5-abi impi

# wrap NAME COMMAND: makes NAME, in the folder $bin, run the COMMAND with the arguments in place of @.
wrap() {
	printf '#!/bin/sh\nexec %s\n' "${2/@/\"\$@\"}" >"$bin/$1"
	chmod +x "$bin/$1"
}

# conda-forge's compilers are not installed, so its MPIs are told to use the system's.
wrap_conda() {
	local compilers='env MPICH_CC=cc MPICH_CXX=c++ OMPI_CC=cc OMPI_CXX=c++'
	for compiler in mpicc mpicxx; do
		wrap $compiler "$compilers '$envs/$1/bin/$compiler${2:-}' -Wl,-rpath,'$envs/$1/lib' @"
	done
	wrap mpirun "'$envs/$1/bin/mpirun' @"
}

# Intel's package has no header, but MPICH's fits, which is the point of their common ABI.
wrap_intel() {
	local flags="-I'$envs/mpich5/include' -L'$envs/impi/lib' -Wl,-rpath,'$envs/impi/lib' -l:libmpi.so.12"
	wrap mpicc "cc @ $flags"
	wrap mpicxx "c++ @ $flags"
	wrap mpirun "env I_MPI_FABRICS=shm PATH='$envs/impi/bin':\"\$PATH\" mpirun @"
}

# The files run side by side, since their tests wait much of the time.
run_files() {
	local name
	for name; do
		BUILD=$build bats --tap --timing --print-output-on-failure --filter-tags '!same-with-any-mpi' \
			${FILTER:+--filter "$FILTER"} "$here/$name.bats" </dev/null >"$bin/$name.tap" 2>&1 &
	done
	wait
	cat "$bin"/*.tap
}

for mpi; do
	bin=$build/mpis/$mpi
	rm -rf "$bin" && mkdir -p "$bin"
	export MPICC=$bin/mpicc MPI4PY=
	case $mpi in
	mpich) MPICC=mpicc.mpich ;;
	openmpi5 | mpich5) wrap_conda "$mpi" && MPI4PY=$envs/$mpi/bin/python ;;
	mpich5-abi) wrap_conda mpich5 _abi ;;
	impi) wrap_intel ;;
	esac
	echo "# $mpi"
	run_files probe deaths site | sed -E "s/^(not )?ok [0-9]+/& $mpi:/"
done | tee "$build/mpis.tap"
"$here/count.sh" "$build/mpis.tap"
