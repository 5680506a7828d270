#!/bin/sh
# count.sh FILE.tap...: sums up test results; fails if a test failed or none passed.
awk '/^not ok/ { failed++ } /^ok/ { if (/# skip/) skipped++; else passed++ }
END {
	if (skipped) print skipped " skipped"
	print passed + 0 " passed, " failed + 0 " failed"
	exit failed || !passed
}' "$@"
