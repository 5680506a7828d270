# shellcheck shell=bash disable=SC2154,SC2016
# What must hold of an installed rankpipe, however it got there. Tests run in $PLACE/work, which an
# ordinary user can reach, and with no build directory on their PATH.

# shellcheck source=test/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/common.bash"
PATH=${PATH//"$BUILD/bin:"/}
unset PREFIX DESTDIR

# Another installation's library would be loaded in place of the one under test.
IFS=: read -ra directories <<<"${LD_LIBRARY_PATH:-}"
LD_LIBRARY_PATH=
for directory in "${directories[@]}"; do
	compgen -G "$directory/librankpipe.so*" >/dev/null || LD_LIBRARY_PATH+=${LD_LIBRARY_PATH:+:}$directory
done

setup() {
	PLACE=$(mktemp -d)
	chmod 755 "$PLACE"
	mkdir -m 777 "$PLACE/work"
	cd "$PLACE/work" || return
}

teardown() {
	rm -rf "$PLACE"
}

make_here() {
	make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"
}

install_here() {
	plain_build_only 'are in neither the probe nor the installed library'
	make_here install PREFIX="$PLACE/usr"
	USR=$PLACE/usr
	export PKG_CONFIG_PATH=$USR/lib/pkgconfig
}

# as_user PREFIX SCRIPT: runs it with those tools; if we are root, as nobody.
as_user() {
	local become=()
	[ "$(id -u)" != 0 ] || become=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	"${become[@]}" env -i HOME="$PWD" PATH="$1/bin:$PATH" PKG_CONFIG_PATH="$1/lib/pkgconfig" \
		MPIRUN="timeout -k 5 120 ${MPIRUN[*]}" bash -ec "umask 022; $2" </dev/null
}

# measures_a_job PREFIX: by hand, and through the installed rules.
measures_a_job() {
	mpicc -g -I"$1/include" -o heat "$ROOT/test/apps/heat.c"
	printf '%s\n' "include $1/include/rankpipe/rankpipe.mk" 'RUN_FLAGS = --trace' \
		'heat.run: ; $(call measure,$(MPIRUN) -n 2,./heat)' >Makefile
	chmod a+rX heat Makefile
	as_user "$1" 'PATH=${PATH#*:} make heat.report' >commands
	has "$(<commands)" "$1/bin/thresh-report"
	has "$(<heat.report)" MPI_Allreduce
	has "$(<heat.report)" heat.c:
	as_user "$1" '$MPIRUN -n 2 trace-gather "heat.run/rank-%r.rp" | thresh-report' | cmp - heat.report
}

# compiles_the_example PREFIX: with the commands that the installed page gives.
compiles_the_example() {
	local page=("$1"/share/man/man3/librankpipe.3*) command
	zcat -f "${page[0]}" | sed -n '/^#include/,/^}/p' >long-spans.c
	[ "$(wc -l <long-spans.c)" -le 20 ]
	command=$(zcat -f "${page[0]}" | grep '^cc -o long-spans')
	framed 'proc  rank=0  0  9  -  -' 'span  rank=0  0  5  short  -' 'span  rank=0  5  10000  long  -' >in.rp
	chmod a+r long-spans.c in.rp
	as_user "$1" "$command -std=c11 -Wall -Wextra -Werror"
	as_user "$1" './long-spans --min-time 10us in.rp' | diff - <(grep -v short in.rp)
}

# exports_what_is_declared PREFIX: gcc lists the functions of the headers.
exports_what_is_declared() {
	local header
	for header in "$1"/include/rankpipe/*.h; do
		[ "${header##*/}" = region.h ] || echo "#include <rankpipe/${header##*/}>"
	done >all.c
	gcc -I"$1/include" -fsyntax-only -aux-info functions all.c
	{
		sed -nE '\,/include/rankpipe/.* \*/ extern ,{s/ \(.*//; s/;.*//; s/.*[ *]//; p}' functions
		sed -nE 's/^extern [^"(]*[ *](\w+)(\[.*\])?;.*/\1/p' "$1"/include/rankpipe/*.h
	} | sort -u >declared
	grep -qx rp_read declared
	[ -z "$(sed '/^rp_/d' declared)" ]
	nm -D --defined-only "$1/lib/librankpipe.so" | awk '{ print $3 }' | sort | diff declared -
	nm -g --defined-only "$1/lib/librankpipe.a" | awk 'NF == 3 { print $3 }' | sort | diff declared -
}
