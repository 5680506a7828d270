# What worked with release 0.1 still works. release-0.1/README describes the files.
# shellcheck disable=SC2016
load install

OLD=$ROOT/test/release-0.1

# agrees same|attrs|starts|report|json OLD NEW
# A report's list of imbalance now has causes first and one row for a call chain.
# It still has the row that came first.
agrees() {
	case $1 in
	same) diff -u "$2" "$3" ;;
	attrs) sed -E 's/ (compute(min|max)(rank)?|selfrank)=[0-9]+//g' "$3" | diff -u "$2" - ;;
	starts) [ -s "$2" ] && head -c "$(wc -c <"$2")" "$3" | diff -u "$2" - ;;
	report)
		grep -v ' lost, max ' "$2" >old-rest && agrees starts old-rest <(grep -v ' lost, max ' "$3") &&
			has "$(<"$3")" "$(grep -m1 -oP ' lost, \Kmax .*' "$2")"
		;;
	json)
		jq -e -n --slurpfile old "$2" --slurpfile new "$3" '
			[$old | paths(type != "object") as $p | getpath($p) as $was | ($new | getpath($p)) as $is |
				select(if $was | type == "array" then ($was | length) != ($is | length) else $was != $is end) | $p] |
			if length > 0 then debug | false else true end' >/dev/null
		;;
	*) false ;;
	esac
}

@test "the files of release 0.1 give the output and exit status that they gave then" {
	local count=0 got
	cp "$OLD"/*.{rp,gz,limits,csv,json} .
	while read -r name expected how command; do
		got=0
		PATH=$BUILD/bin:$PATH eval "$command" >out </dev/null || got=$?
		[ "$got" = "$expected" ] || fail "$command: status $got"
		agrees "$how" "$OLD/printed/$name" out || fail "$command"
		count=$((count + 1))
	done <"$OLD/commands"
	[ "$count" = 31 ]
}

@test "the comparisons allow additions and notice changes" {
	echo '{"a": [1, {"b": 2}]}' >old
	agrees json old <(echo '{"a": [1, {"b": 2, "c": 3}], "d": 4}')
	run -1 agrees json old <(echo '{"a": [1, {"b": 3}]}')
	run -1 agrees json old <(echo '{"a": [1, {"b": 2}, 3]}')
	agrees starts old <(cat old old)
	run -1 agrees starts old <(echo && cat old)
	run -1 agrees same old <(cat old old)
}

@test "every option of release 0.1 is still there, with its letter, its argument and its choices" {
	local count=0 line choices choice
	while read -r tool letter option argument; do
		line=$("$BUILD/bin/$tool" --help | grep -E -- "^ {2,6}(-., )?$option([[ ]|$)")
		[ "$letter" = - ] || has "$line" "$letter, $option"
		line=${line#*"$option"}
		case $argument in
		-) [[ $line != ' '[![:space:]]* ]] ;;
		'[='*) [[ $line == '[='* ]] ;;
		*) [[ $line == ' '[![:space:]]* ]] ;;
		esac || fail "$tool $option takes another kind of argument"
		[[ $argument == *'|'* ]] && IFS='|' read -ra choices <<<"${argument//[][=]/}" || choices=()
		for choice in "${choices[@]}"; do
			[[ $line =~ [\ =|]${choice}([]| ]|$) ]] || fail "$tool $option lacks $choice"
		done
		count=$((count + 1))
	done <"$OLD/flags"
	[ "$count" -gt 150 ]
}

@test "the library still has every function of release 0.1, with the same type" {
	install_here
	sed -E '/^\/\*/d; s/ *[[(].*//; s/;//; s/.*[ *]//' "$OLD/declarations.h" | sort >names
	[ "$(wc -l <names)" -gt 90 ]
	{
		printf '#include <rankpipe/%s.h>\n' cli tree
		cat "$OLD/declarations.h"
		echo 'const void *const used[] = {' && sed 's/.*/\&&,/' names && echo '};'
		echo 'int main(void) { return !used[0]; }'
	} >all.c
	# shellcheck disable=SC2046
	cc -Werror all.c $(pkg-config --cflags --libs rankpipe)
}

@test "a filter written against release 0.1 compiles, links in each released way, and prints the same" {
	install_here
	# shellcheck disable=SC2046
	{
		cc -std=c11 -Wall -Wextra -Werror -o shared "$OLD/filter.c" $(pkg-config --cflags --libs rankpipe)
		cc -static -o static "$OLD/filter.c" $(pkg-config --static --cflags --libs rankpipe)
	}
	cc -o by-hand "$OLD/filter.c" -I"$USR/include" "$USR/lib/librankpipe.a" -lz -ldeflate -lm -pthread
	for program in shared static by-hand; do
		"./$program" -m 1ms "$OLD"/{trace.rp.gz,hang.rp} | diff "$OLD/printed/filter" -
	done
}

@test "a makefile written against release 0.1 makes its reports, and gates on the baseline of then" {
	install_here
	cp "$OLD"/{profile.rp,trace.rp.gz,hang.rp} .
	mkdir kept && cp "$OLD/baseline.rp" kept/heat.rp
	gate() { make -s -f "$OLD/gate.mk" RANKPIPE="$USR" MPIRUN="timeout -k 5 120 ${MPIRUN[*]}" HEAT="$APPS/heat" "$@" </dev/null; }
	gate reports check
	agrees report "$OLD/printed/gate-report" profile.report
	agrees same "$OLD/printed/fold" trace.prof.rp
	agrees starts "$OLD/printed/stacks-at" trace.tree
	agrees starts "$OLD/printed/verdict" hang.verdict
	gzip -t trace.sorted.rp.gz
	has "$(<hang.html)" '</html>'
	sed -i -E '/MPI_Allreduce/s/calls=[0-9]+/calls=3/' kept/heat.rp
	try -2 'gate check'
	has "$output" MPI_Allreduce
}
