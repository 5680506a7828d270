load common
load probe

@test "random programs, with calls that fail: equal results and exact counts" {
	check_random 2 1 150 1
}

@test "random programs with threads" {
	check_random 2 2 40 3
}

@test "random legal programs, also under --strict" {
	check_random 2 3 100 1 legal
}
