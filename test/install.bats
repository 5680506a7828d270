# make install, from the build that is there. The slow proofs are in dist/.
# shellcheck disable=SC2016
load install

# completes WORD...: what is offered for the last word; what is left to bash stands in brackets.
completes() {
	ln -sfn "$BUILD/bin" installed # As for someone who has the tools in two places.
	PATH=$BUILD/bin:$PWD/installed "$BASH" -c '
		. "$0"
		compopt() { echo "[$2]"; }
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) current=${!#}
		_rankpipe "$1" "${current#=}"
		printf "%s\n" "${COMPREPLY[@]}"' "$BUILD/public/completion.bash" "$@" | sort | xargs
}

@test "install stays within DESTDIR and PREFIX, whatever the umask, and uninstall takes back only its own" {
	local stage="$PWD/it's staged" to
	to=$stage$PLACE/opt
	mkdir -p "$to/bin" && chmod 775 "$to/bin" && touch "$to/bin/other"
	(umask 077 && make_here install DESTDIR="$stage" PREFIX="$PLACE/opt")
	make_here install DESTDIR="$stage" PREFIX="$PLACE/opt"
	[ ! -e "$PLACE/opt" ]
	[ "$(stat -c %a "$to/bin")" = 775 ]
	run -0 find "$to"/{lib,include,share} -xtype l -o ! -perm -o=r
	[ -z "$output" ]
	for source in "$ROOT"/cmd/*.c; do
		tool=$(basename "$source" .c)
		[ -x "$to/bin/$tool" ]
		has "$(bash -c '. "$0" && complete -p "$1"' "$to/share/bash-completion/completions/$tool" "$tool")" _rankpipe
	done
	for page in "$ROOT"/man/*; do
		cmp "$page" "$to/share/man/man${page##*.}/${page##*/}"
	done
	make_here uninstall DESTDIR="$stage" PREFIX="$PLACE/opt" MPICC=none
	[ "$(find "$stage" ! -type d -o -name '*rankpipe*')" = "$to/bin/other" ]
}

@test "a ~ in PREFIX is the home directory, also where the shell left it" {
	HOME=$PWD make_here install 'PREFIX=~/my opt'
	[ -x 'my opt/bin/trace-cat' ]
}

@test "install does not quietly build again without the MPI that sudo hides" {
	try -2 'make_here -n install PREFIX="$PWD" MPICC=none'
	says 'was made with an MPI that is not found now'
}

@test "an ordinary user measures a job with a prefix that has been moved" {
	install_here
	mv "$USR" "$PLACE/moved"
	measures_a_job "$PLACE/moved"
	try 'readelf -d "$PLACE"/moved/bin/*'
	lacks "$output" librankpipe
}

@test "the filter in librankpipe(3) compiles against a moved prefix and keeps the conventions" {
	install_here
	mv "$USR" "$PLACE/moved"
	compiles_the_example "$PLACE/moved"
	has "$(ldd long-spans)" "$PLACE/moved/"
	try -2 'head -n 3 in.rp | ./long-spans'
	says 'long-spans: stdin:'
	cp long-spans.c filter.c && chmod a+r filter.c
	try 'as_user "$PLACE/moved" "$(grep "^cc -static" "$ROOT/man/librankpipe.3")"'
	says_nothing
	rm -r "$PLACE/moved"
	gzip -c in.rp | ./a.out --min-time 0 | cmp - in.rp
}

@test "the library exports what the headers declare, and nothing else" {
	install_here
	exports_what_is_declared "$USR"
}

@test "each header compiles alone, and librankpipe(3) names it" {
	for header in "$ROOT"/include/rankpipe/*.h; do
		cc -I"$ROOT/include" -std=c11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c - <<<"#include <rankpipe/${header##*/}>"
		grep -q "^.It Pa.* ${header##*/} " "$ROOT/man/librankpipe.3"
	done
}

@test "completion offers every option of every tool" {
	for tool in "$BUILD"/bin/*; do
		options=$("$tool" --help | grep -oE '^ {2,6}(-., )?--[a-z0-9-]+' | sed 's/.* //' | sort | xargs)
		[ "$(completes "${tool##*/}" -)" = "$options" ]
	done
}

@test "completion offers what fits an option's value or an operand" {
	while IFS=: read -r line expected; do
		read -ra words <<<"$line"
		offered=$(completes "${words[@]/#_/}")
		[ "$offered" = "$expected" ] || fail "$line: $offered"
	done <<-'EOF'
		trace-sort --mem:--memory
		trace-sort --by _:id time
		trace-sort --by = t:time
		trace-sort --by =:id time
		trace-sort --by = id _:[default]
		trace-sort --memory _:
		trace-sort -o _:[default]
		trace-sort -- --mem:[default]
		trace-export --to fo:folded
		trace-plot --depth 2 fl:flame
		trace-plot flame fl:[default]
		trace-gather --sorted = t:time
		trace-gather --sorted _:[default]
		trace-gather -- trace-sor:[filenames] trace-sort
		trace-run -zo _:[dirnames]
		trace-run -o run trace-sor:[filenames] trace-sort
		trace-run ./app --tr:[default]
	EOF
	has " $(completes stack-grab '') " " $$ "
}
