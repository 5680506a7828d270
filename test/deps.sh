#!/usr/bin/env bash
# deps.sh [GOAL...]: installs what those make goals need and is missing. With none it is `test`.
# The goal `peers` adds the heavy programs without which some tests skip. What Debian lacks goes
# into build/, from npm and, if there is a micromamba, from conda-forge.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- test
goals=" $* "

wants() {
	for goal; do
		[[ $goals != *" $goal "* ]] || return 0
	done
	return 1
}

packages=(gcc make pkg-config libc6-dev zlib1g-dev libbsd-dev libdeflate-dev libisal-dev libdw-dev libyajl-dev libotf2-trace-dev libstdc++6
	libopenmpi-dev openmpi-bin)
! wants test check-cluster check-mpis || packages+=(bats time jq gzip procps g++ gfortran gdb elfutils binutils graphviz libc6-dbg locales)
! wants check-cluster || packages+=(iproute2 slurmd slurmctld slurm-client libpmix-dev munge)
! wants check-cluster check-mpis peers || packages+=(mpich libmpich-dev)
! wants deb check-dist || packages+=(dpkg-dev)
! wants check-dist || packages+=(bats procps git clang)
! wants bench || packages+=(mawk time procps g++ gdb elfutils eztrace otf2-tools jq pigz)
! wants lint format || packages+=(clang-format clang-tidy shellcheck mandoc)
! wants bench peers || packages+=(lammps lammps-examples libtrilinos-kokkos-dev hpcc chromium)
! wants fuzz || packages+=(clang libclang-rt-dev llvm)
! wants peers || packages+=(firefox-esr clang linux-perf python3 python3-mpi4py libdevel-nytprof-perl)
! wants bench peers lint || command -v npm >/dev/null || packages+=(nodejs npm)

from_debian() {
	local missing=() root=(env DEBIAN_FRONTEND=noninteractive)

	if ! command -v apt-get >/dev/null; then
		echo "This is not Debian or Ubuntu. Install your system's equivalents of:"
		printf '  %s\n' "${packages[@]}"
		return
	fi
	for package in "${packages[@]}"; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing ${missing[*]}"
	[ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
	"${root[@]}" apt-get -qq update || echo "Could not update the package lists; trying those that are there."
	"${root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}"
}

from_npm() {
	[ "$(cat build/node/wanted 2>/dev/null)" != "$*" ] || return 0
	echo "Installing $* into build/node"
	npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --prefix build/node "$@"
	echo "$*" >build/node/wanted
}

# from_conda FOLDER PROGRAM PACKAGE...: unless PROGRAM is there, installs them into build/FOLDER.
from_conda() {
	if [ -x "build/$1/bin/$2" ]; then
		return
	elif command -v micromamba >/dev/null; then
		echo "Installing $3 into build/$1"
		micromamba create -q -y -p "$PWD/build/$1" -c conda-forge "${@:3}"
	else
		echo "There is no micromamba to install $3 with; what needs it will be left out."
	fi
}

from_debian
# From 1.65 on, playwright needs a command that Debian's Firefox lacks.
! wants bench peers lint || from_npm playwright-core@1.63.0 speedscope@1.25.0 typescript@7.1.2
! wants bench peers || command -v duckdb >/dev/null || from_conda conda/envs/duckdb duckdb duckdb-cli
if wants peers; then
	for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14; do
		from_conda "conda/envs/python$version" python "python=$version"
	done
	from_conda conda/envs/py-spy py-spy py-spy
fi
if wants check-mpis; then
	from_conda conda/envs/openmpi5 mpirun openmpi=5 'mpi4py>=4'
	from_conda conda/envs/mpich5 mpirun mpich=5 'mpi4py>=4'
	from_conda conda/envs/impi mpirun impi_rt
fi
! wants check-torch || from_conda conda/envs/torch torchrun pytorch-cpu
