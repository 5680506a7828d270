# shellcheck shell=bash
# Sourced by everything that starts MPI jobs. BUILD is the build directory.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$(cd "${BUILD:-$ROOT/build}" && pwd)
export BUILD PATH="$BUILD/bin:$BUILD/test/bench:$BUILD/test/data:$PATH:$ROOT/build/conda/envs/duckdb/bin" LC_ALL=C

# The other programs of the MPI that was built against lie beside its mpicc, under like names.
export MPICC=${MPICC:-mpicc}
mpicc() { command "$MPICC" "$@"; }
mpicxx() { command "${MPICC%mpicc*}mpicxx${MPICC##*mpicc}" "$@"; }
mpifort() { command "${MPICC%mpicc*}mpifort${MPICC##*mpicc}" "$@"; }
MPIRUN=("${MPICC%mpicc*}mpirun${MPICC##*mpicc}")

# No job outlives a test that was itself killed.
export MPIEXEC_TIMEOUT=600

has_open_mpi() {
	[[ $(readlink -f "$(command -v "${MPIRUN[0]}")") =~ (orterun|prterun|ompi|openmpi) ]]
}

if has_open_mpi; then
	MPIRUN+=(--oversubscribe --mca mpi_yield_when_idle 1)
	[ "$(id -u)" != 0 ] || MPIRUN+=(--allow-run-as-root)
fi

# mpi RANKS COMMAND...
mpi() {
	timeout -k 5 "${MPI_TIMEOUT:-120}" "${MPIRUN[@]}" -n "$@" </dev/null
}

MELT=/usr/share/lammps/examples/melt/in.melt

# Debian builds it with Open MPI.
has_lammps() {
	has_open_mpi && command -v lmp >/dev/null && [ -e "$MELT" ]
}

has_kokkos() {
	[ -e /usr/include/trilinos/Kokkos_Core.hpp ]
}

# build_kokkos SOURCE PROGRAM
build_kokkos() {
	mpicxx -g -O2 -std=c++14 -w -DOMPI_SKIP_MPICXX -I/usr/include/trilinos -o "$2" "$1" -ltrilinos_kokkoscore
}
