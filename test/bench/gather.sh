# shellcheck shell=bash
# Gathering four files, and a model of reducing a million ranks.

# To a new file, as cat writes one: ext4 starts to flush a file that replaces another.
gather() {
	rm out && mpi 4 trace-gather -o out "$1/rank-%r.rp"
}

mkdir run tiny
for rank in 0 1 2 3; do
	make-trace $((${SPANS:-5000000} / 4)) >run/rank-$rank.rp
	make-trace 1 >tiny/rank-$rank.rp
done
expected=$(cat run/* | grep -v '^#' | cksum)
start_up=$(best 9 gather tiny)
ours=$(best 9 gather run)
same trace-gather "$expected" "$(grep -v '^#' out | cksum)"
row 'trace-gather less start-up' cat "$(awk "BEGIN { print $ours - $start_up }")" "$(best 9 cat run/*)" s '<=1.5'
# shellcheck disable=SC2016
theirs=$(best 1 mpi 4 sh -c 'cat run/rank-$OMPI_COMM_WORLD_RANK.rp')
same 'mpirun cat' "$(cat run/* | wc -c)" "$(wc -c <out)"
row 'trace-gather with start-up' 'mpirun cat' "$ours" "$theirs" s '>=15'
rm -r run tiny

for kind in stacks profile; do
	replay-tree $kind "${RANKS:-1048576}" >reduced.rp 2>model
	read -r path bytes <model
	if [ $kind = stacks ]; then
		last=$(best 3 stack-merge reduced.rp)
		reached=$(stack-merge --places none --mpi-frames none reduced.rp | grep -o '\[.*]')
	else
		last=$(best 3 thresh-report reduced.rp)
		reached=[$(grep ^stat reduced.rp | cut -f2 | uniq | cut -d= -f2)]
	fi
	same 'the model' "[0-$((${RANKS:-1048576} - 1))]" "$reached"
	row "model: $kind of a million" '1 s' "$(awk "BEGIN { print $path + $last }")" 1 s '<=1'
	printf '%-28s %-20s %8.4g %8s MB\n' '  of which reach the root' '' "$(awk "BEGIN { print $bytes / 1e6 }")" ''
done

judge() {
	deadlock-report reduced.rp || [ $? = 1 ]
}

for model in state:2 chain:20; do
	replay-tree "${model%:*}" "${RANKS:-1048576}" >reduced.rp 2>model
	read -r path bytes <model
	last=$(best 1 judge)
	same 'the model' 'Culprits: rank [77]' "$(grep ^Culprits out)"
	row "model: ${model%:*} of a million" "${model#*:} s" "$(awk "BEGIN { print $path + $last }")" "${model#*:}" s '<=1'
	printf '%-28s %-20s %8.4g %8s MB\n' '  of which reach the root' '' "$(awk "BEGIN { print $bytes / 1e6 }")" ''
done
