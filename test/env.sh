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
