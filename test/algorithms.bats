load common

@test "strongly connected components agree with the transitive closure" {
	"$BUILD/test/unit/components"
}

@test "the external sort agrees with qsort in any amount of memory" {
	"$BUILD/test/unit/extsort"
}

@test "the external sort fails, saying so once, if TMPDIR cannot be used" {
	TMPDIR=$BATS_TEST_TMPDIR/absent run -1 "$BUILD/test/unit/extsort"
	[ "$(grep -c 'absent: cannot make a temporary file' <<<"$output")" = 1 ]
}
