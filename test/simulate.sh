#!/usr/bin/env bash
# simulate.sh TRIALS RANKS [FLOOR...]: has trace-diff compare 10 runs a side from random-runs, in the current directory.
# Prints for each floor: it, the false alarms, and how often the first row blamed the slow path and rank.
set -eu
trials=$1 ranks=$2
shift 2
declare -A alarms caught
for ((seed = 1; seed <= trials; seed++)); do
	rm -f {base,same,slow}-?.rp {same,slow}.txt
	read -r rank path < <(random-runs "$seed" "$ranks" 10)
	for floor; do
		status=0
		trace-diff --threads 1 --floor "$floor" --base base-*.rp --new same-*.rp >same.txt || status=$?
		[ "$status" -le 1 ]
		alarms[$floor]=$((${alarms[$floor]:-0} + status))
		status=0
		trace-diff --threads 1 --floor "$floor" --base base-*.rp --new slow-*.rp >slow.txt || status=$?
		mapfile -t lines <slow.txt
		if [[ $status = 1 && ${lines[3]} = worse*" $rank  $path" ]]; then
			caught[$floor]=$((${caught[$floor]:-0} + 1))
		fi
	done
done
for floor; do
	echo "$floor ${alarms[$floor]} ${caught[$floor]:-0}"
done
