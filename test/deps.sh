#!/usr/bin/env bash
# deps.sh [GOAL...]: installs the Debian packages that those make goals need and that are missing.
# With none it is `test`. The goal `peers` adds the heavy programs without which some tests skip.
set -eu

packages=(gcc make libc6-dev zlib1g-dev libdw-dev libyajl-dev libotf2-trace-dev libstdc++6 libopenmpi-dev openmpi-bin)
[ $# -gt 0 ] || set -- test
for goal; do
	case $goal in
	test | check-cluster) packages+=(bats time jq gzip procps g++ gfortran gdb elfutils binutils graphviz libc6-dbg) ;;&
	bench) packages+=(mawk time procps g++ gdb elfutils eztrace otf2-tools jq) ;;
	check-cluster) packages+=(iproute2 util-linux slurmd slurmctld slurm-client libpmix-dev munge mpich libmpich-dev) ;;
	lint | format) packages+=(clang-format clang-tidy shellcheck mandoc) ;;
	esac
	case $goal in
	bench | peers) packages+=(lammps lammps-examples libtrilinos-kokkos-dev hpcc) ;;
	esac
done

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu. Install your system's equivalents of:"
	printf '  %s\n' "${packages[@]}"
	exit 0
fi

missing=()
for package in "${packages[@]}"; do
	dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}"
root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || root=(sudo "${root[@]}")
"${root[@]}" apt-get -qq update || echo "Could not update the package lists; trying those that are there."
"${root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}"
