# shellcheck shell=bash
# What the tests of deadlock-report share.

# "deadlock [0,1]", from the JSON.
verdict() {
	exits '[012]' deadlock-report --json "$@" | sed -nE '1 { s/.*"verdict": "([a-z]+)", "culprits": (.*),$/\1 \2/; s/, /,/g; p; }'
}

# survives_reduction DIRECTORY: the report on four ranks is the same after two levels of reducers.
survives_reduction() {
	local pair
	for pair in 02 13; do
		deadlock-report -qr --partial -o "reduced-$pair.rp" "$1"/rank-["$pair"].rp
	done
	same <(deadlock-report -q --partial "$1") <(deadlock-report -qr --partial reduced-{02,13}.rp | deadlock-report -q --partial)
}
