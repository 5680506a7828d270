# shellcheck shell=bash
# Sourced by everything that starts MPI jobs. BUILD is the build directory.

BUILD=$(cd "$BUILD" && pwd)
export BUILD PATH="$BUILD/bin:$BUILD/test/bench:$BUILD/test/data:$PATH" LC_ALL=C

MPIRUN=(mpirun --oversubscribe --mca mpi_yield_when_idle 1)
if [ "$(id -u)" = 0 ]; then
	MPIRUN+=(--allow-run-as-root)
fi

# mpi RANKS COMMAND...
mpi() {
	timeout -k 5 "${MPI_TIMEOUT:-120}" "${MPIRUN[@]}" -n "$@" </dev/null
}

MELT=/usr/share/lammps/examples/melt/in.melt

has_lammps() {
	command -v lmp >/dev/null && [ -e "$MELT" ]
}

has_kokkos() {
	[ -e /usr/include/trilinos/Kokkos_Core.hpp ]
}

# build_kokkos SOURCE PROGRAM
build_kokkos() {
	mpicxx -g -O2 -std=c++14 -w -DOMPI_SKIP_MPICXX -I/usr/include/trilinos -o "$2" "$1" -ltrilinos_kokkoscore
}
