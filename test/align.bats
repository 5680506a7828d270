load common

@test "the matcher pairs the same ends in any order and any memory" {
	"$BUILD/test/unit/matcher"
}
