# The test suite's own machinery: it must notice failures and skips, and hide what else is installed.
# shellcheck disable=SC2016
load common

# a_file NAME BODY...: NAME.bats, with a test for each body.
a_file() {
	local body n=0
	{
		echo "load '$ROOT/test/common'"
		for body in "${@:2}"; do
			printf '@%s "%s %d" {\n%s\n}\n' test "$1" $((++n)) "$body"
		done
	} >"$1.bats"
}

# run_suite [VARIABLE=VALUE...]: runs the files here, out of sight of the bats that runs this test.
run_suite() {
	mkdir -p build
	env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" "$@" "$ROOT/test/run.sh" "$PWD/build" ./*.bats 3>&-
}

@test "in CI only the skips for sanitizers and for an absent collection of real inputs pass" {
	a_file fine true 'plain_build_only "are slow"' 'need_data padb'
	try 'run_suite CI=true SANITIZED=1 RANKPIPE_TEST_DATA=/nowhere'
	[ "${lines[*]: -2}" = '2 skipped 1 passed, 0 failed' ]
	a_file peer 'need no-such-peer' skip
	try 'run_suite RANKPIPE_TEST_DATA="$PWD"'
	[ "${lines[*]: -2}" = '3 skipped 2 passed, 0 failed' ]
	try -1 'run_suite CI=true RANKPIPE_TEST_DATA="$PWD"'
	[ "${lines[-1]}" = '2 passed, 3 failed' ]
	grep 'CI must not skip it: peer 1 .*no-such-peer is not installed' <<<"$output"
	grep 'CI must not skip it: fine 3 .*lacks padb' <<<"$output"
}

@test "each check fails when it should, and so does a file that is broken or has no test" {
	a_file wrong 'false | cat' 'try "false | cat"' 'same <(false) <(false)' 'same <(echo a) <(echo b)' 'has a ""' \
		'exits 9 true' 'try true; says_lines 1' 'reads_or_refuses a sh -c "echo a >&2; exit 139"; true' \
		'reads_or_refuses a sh -c "echo b >&2; exit 2"; true' 'has hang.c:12 "$(line_of hang.c "not in it")"'
	a_file empty
	a_file broken 'if then'
	try -1 run_suite
	[ "${lines[-1]}" = '0 passed, 12 failed' ]
}

@test "tests get no variables of make, of another rankpipe or of a job" {
	a_file clean 'env >"$BUILD/seen"'
	run_suite {MAKEFLAGS,MAKELEVEL,PREFIX,RANKPIPE{,_BIN,_CLOCK},PKG_CONFIG_PATH,MANPATH,RUN_FLAGS,SLURM_JOB_ID}=outside
	run -1 grep =outside build/seen
}

@test "no test pipes into grep -q or head, whose early exit would fail the pipeline now and then" {
	run -1 grep -nP '^(?!.*sh -c).*[^|]\| (grep -\w*[qm]|head (-[nc] |-)\d)' "$ROOT"/test/*.bats "$ROOT"/test/*/*.bats
}
