#!/bin/sh
# count.sh FILE.tap...: sums up test results; fails if a test failed or none passed.
# With CI=true a skip counts as a failure, unless its reason is one of these.
expected='not under sanitizers|this system writes no core files|there is no mpi4py for this MPI|the collection of real inputs is absent'

awk -v expected=" # skip ($expected)" '
/^not ok/ { failed++; print }
/^ok/ {
	if (!/ # skip/)
		passed++
	else if (ENVIRON["CI"] != "true" || $0 ~ expected)
		skipped++
	else {
		failed++
		sub(/^ok [0-9]+ /, "")
		print "not ok, since CI must not skip it: " $0
	}
}
END {
	if (skipped) print skipped " skipped"
	print passed + 0 " passed, " failed + 0 " failed"
	exit failed || !passed
}' "$@"
