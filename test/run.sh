#!/usr/bin/env bash
# run.sh BUILD [FILE.bats...]: runs the tests and ends with a count.
set -u
export BUILD=$1
shift
[ $# -gt 0 ] || set -- "$(dirname "$0")"
bats --tap --print-output-on-failure "$@" | tee "$BUILD/tests.tap"
status=${PIPESTATUS[0]}
"$(dirname "$0")/count.sh" "$BUILD/tests.tap" && exit "$status"
