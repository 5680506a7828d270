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
		'profile stacks deadlock clocks check select normalize import gather grab probe' 'sample waits wrappers' 'backtrace core diff export run' plot)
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
