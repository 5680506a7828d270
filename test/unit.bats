load common

@test "rank sets agree with arrays of flags" {
	"$BUILD/test/unit/rankset"
}

@test "vector scanners agree with the portable one" {
	"$BUILD/test/unit/scan"
}

@test "numbers read many digits at once agree with strtoll" {
	"$BUILD/test/unit/digits"
}

@test "the quick test of a span's attrs agrees with the decoder" {
	"$BUILD/test/unit/span_attrs"
}

@test "the sort's inner loop agrees with qsort" {
	"$BUILD/test/unit/items"
}

@test "a report's figures are those of printf" {
	"$BUILD/test/unit/decimals"
}

@test "ids, escapes, places, times and names" {
	"$BUILD/test/unit/text"
}

@test "a folder of the library includes only from the floors below it" {
	local floors=(base 'record text' io 'cli calltree sort python shm' 'symbol job' vars
		'profile stacks deadlock clocks check select normalize import gather grab probe' 'sample waits wrappers autorun' 'backtrace core diff export run' plot)
	local allowed='' floor folder
	for floor in "${floors[@]}"; do
		for folder in $floor; do
			grep -rh '#include "' "$ROOT/lib/$folder" >includes
			run -1 grep -vE "\"($folder$allowed)/" includes
		done
		allowed+="|${floor// /|}"
	done
	for file in "$ROOT"/lib/*/*.[ch]; do
		folder=${file%/*}
		has "$allowed|" "|${folder##*/}|"
	done
}

# needs DIRECTORY: for each function or variable that one object file there takes from another, the two files.
needs() {
	local source objects=()
	for source in "$ROOT"/lib/*/*.c; do
		source=${source#"$ROOT"/}
		[ ! -e "$1/${source%.c}.o" ] || objects+=("$1/${source%.c}.o")
	done
	nm -Ag "${objects[@]}" | awk '$NF ~ /^rp_/ { sub(/:.*/, "", $1); if ($(NF - 1) == "U") used[$1, $NF]; else home[$NF] = $1 }
		END { for (use in used) { split(use, part, SUBSEP); if (part[2] in home) print part[1], home[part[2]] } }'
}

@test "no files of the library or of the probe need each other in a cycle" {
	for objects in obj probe; do
		needs "$BUILD/$objects" >pairs
		[ "$(wc -l <pairs)" -gt 100 ]
		tsort pairs >order
	done
}

@test "each source file has a name of its own, and opens with a comment" {
	try "basename -a '$ROOT'/lib/*/*.[ch] | sort | uniq -d"
	[ -z "$output" ]
	try "awk 'FNR == 1 && !/^\/\*/ { print FILENAME }' '$ROOT'/{cmd,lib/*,include/*}/*.[ch]"
	[ -z "$output" ]
}
