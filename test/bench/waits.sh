# shellcheck shell=bash
# wait-report on simulated jobs: its speed, its growth, and its prediction for a real program.

# simulate RANKS SPANS: a halo exchange, which has eight spans a step.
simulate() {
	delayed-job halo 1 "ranks=$1" "steps=$(($2 / $1 / 8))" >trace.rp
}

# The CPU seconds and peak megabytes of wait-report, which must name the planted cause.
cost() {
	/usr/bin/time -o cost -f '%U %S %M' wait-report --json -o report.json trace.rp
	same wait-report "$(tail -n 1 trace.rp | cut -d' ' -f2,3)" \
		"$(jq -r '.causes[0] | "\(.path | capture(";(?<name>[a-z]+)").name) \(.ranks)"' report.json)"
	awk '{ print $1 + $2, $3 / 1024 }' cost
}

spans=${SPANS:-5000000}
simulate 256 "$spans"
row wait-report trace-sort "$(best 5 wait-report trace.rp)" "$(best 5 trace-sort trace.rp)" s '<=3'
small=$(cost)
simulate 256 $((10 * spans))
large=$(cost)
row "  $((spans / 100000)) million spans" 'a tenth' "${large% *}" "${small% *}" s '<=15'
row '  its memory' 'a tenth' "${large#* }" "${small#* }" MB '<=1.5'

simulate 10000 800000
small=$(cost)
simulate 100000 8000000
large=$(cost)
row '  100,000 ranks' 'a tenth' "${large% *}" "${small% *}" s '<=15'
row '  its memory' 'a tenth' "${large#* }" "${small#* }" MB '<=10'
rm trace.rp

# predicts WHAT JQ: how far that prediction for the run `slow` is from what the run `fixed` saved.
predicts() {
	local saved
	saved=$(for run in slow fixed; do wait-report --json $run; done | jq -s '.[0].seconds - .[1].seconds')
	row "$1" 'the real saving' "$(wait-report --json -t 0.5 slow | jq "($2) - $saved | fabs")" "$saved" s '<=0.15'
	rm -r slow fixed
}

mpi 4 trace-run --trace --sample -o slow -- "$BUILD/test/apps/delays" 30 100 halo
mpi 4 trace-run --trace --sample -o fixed -- "$BUILD/test/apps/delays" 0 100 halo
predicts 'error of a predicted saving' '.causes[0].saved_if_removed'

# melt RUN GRID: the atoms fill the lower half of the box in x. Cutting it in y balances all causes.
melt() {
	sed "s/^region.*/processors $2\nregion box block 0 40 0 14 0 14\nregion atoms block 1 19 0 14 0 14/
		s/^create_atoms.*/create_atoms 1 region atoms/; s/^velocity.*//; s/^neigh_modify.*//; s/^run.*/run 500/" "$MELT" >in.melt
	mpi 2 trace-run --trace --sample -o "$1" -- lmp -in in.melt -log none -screen none
}

if has_lammps; then
	melt slow '2 1 1'
	melt fixed '1 2 1'
	predicts '  for balancing LAMMPS' '[.causes[].saved_if_balanced] | add'
else
	absent '  for balancing LAMMPS' LAMMPS
fi
