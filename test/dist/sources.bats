# Builds from the tarball and from a clone, each used with its sources gone and its prefix moved.
# shellcheck disable=SC2016
load ../install

setup_file() {
	TARBALL=$(make -s -C "$ROOT" dist BUILD="$BATS_FILE_TMPDIR")
	export TARBALL
}

# Into $PLACE/source.
unpack() {
	tar -xf "$TARBALL" -C "$PLACE"
	mv "$PLACE/$(basename "$TARBALL" .tar.gz)" "$PLACE/source"
}

make_source() {
	env -u BUILD make -s -C "$PLACE/source" -j "$(nproc)" WERROR=-Werror "$@"
}

works_when_moved() {
	rm -rf "$PLACE/source"
	mv "$1" "$PLACE/moved"
	measures_a_job "$PLACE/moved"
	compiles_the_example "$PLACE/moved"
	exports_what_is_declared "$PLACE/moved"
	mpicc -g -pthread -D_GNU_SOURCE -o hang "$ROOT/test/apps/hang.c"
	chmod a+rx hang
	try -124 'as_user "$PLACE/moved" "\$MPIRUN -n 4 trace-run -o stuck --hang-timeout 2s --kill-on-hang -- ./hang"'
	try -1 'as_user "$PLACE/moved" "deadlock-report stuck"'
	has "$output" hang.c:
	rm -rf ./*
}

@test "the tarball makes itself again, byte for byte" {
	unpack
	cmp "$TARBALL" "$PLACE/source/$(make_source dist)"
}

@test "the tarball builds cleanly with gcc, and gives an installation and a package that work" {
	need dpkg-shlibdeps
	unpack
	try 'make_source CC=gcc install PREFIX="$PLACE/usr"'
	says_nothing
	try 'make_source CC=gcc deb'
	says_nothing
	mv "$PLACE/source/$output" "$PLACE/rankpipe.deb"
	works_when_moved "$PLACE/usr"

	rm -r "$PLACE/moved"
	has "$(dpkg-deb -f "$PLACE/rankpipe.deb" Depends)" libdw1
	[ "$(dpkg-deb -c "$PLACE/rankpipe.deb" | awk '{ print $2 }' | sort -u)" = root/root ]
	dpkg-deb -x "$PLACE/rankpipe.deb" "$PLACE/package"
	works_when_moved "$PLACE/package/usr"
}

@test "a clone builds cleanly with clang, and works" {
	need clang
	[ -e "$ROOT/.git" ] || skip 'this is no repository'
	git clone -q "file://$ROOT" "$PLACE/source"
	try 'make_source CC=clang install PREFIX="$PLACE/usr"'
	says_nothing
	run -0 git -C "$PLACE/source" status --porcelain
	[ -z "$output" ]
	works_when_moved "$PLACE/usr"
}

@test "with no MPI and no optional library the filters work, and the rest say what is missing" {
	unpack
	for header in mpi.h libdeflate.h isa-l/igzip_lib.h libelf.h gelf.h dwarf.h elfutils/libdw{,fl}.h yajl/yajl_parse.h otf2/{otf2,OTF2_Reader}.h; do
		install -D /dev/stdin "$PLACE/hidden/$header" <<<'#error not installed'
	done
	try 'make_source install PREFIX="$PLACE/usr" MPICC=none CPPFLAGS="-I$PLACE/hidden"'
	says_nothing
	has "$output" 'what needs MPI is not built'
	rm -rf "$PLACE/source"
	run ldd "$PLACE"/usr/bin/*
	has "$output" libz
	[[ ! $output =~ lib(mpi|deflate|dw|elf|yajl|otf2|open-trace) ]]
	compiles_the_example "$PLACE/usr"

	PATH=$PLACE/usr/bin:$PATH
	framed 'proc  rank=0  0  9000  -  size=1' 'span  rank=0/thread=0  0  9000  solve  -' >in.rp
	trace-cat in.rp | idtuple-normalize | trace-align | trace-select --rank 0 | trace-sort -o run.rp.gz
	for report in 'trace-fold | thresh-report' 'stack-merge --at 50%' 'trace-plot flame' 'trace-export --to chrome'; do
		try "<run.rp.gz $report"
		has "$output" solve
	done
	try -2 'trace-export --to chrome in.rp | trace-cat'
	says libyajl-dev
	try -2 stack-grab
	says libdw-dev
}
