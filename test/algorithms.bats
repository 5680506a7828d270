load common

@test "strongly connected components agree with the transitive closure" {
	"$BUILD/test/unit/components"
}
