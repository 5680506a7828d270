# shellcheck shell=bash
# Each tool on jobs that are large in one way, against itself on a tenth of the size.
# SHAPES chooses among those of make-shape.

# What a tool may take at ten times the size. A run that is over in a moment counts as the floor.
growth_time=20 growth_memory=12 growth_flat=1.5 growth_floor_s=0.05 growth_floor_mb=32

# The tools, and their input. trace-sort holds records up to its cap, whatever the shape.
growth_tools=(
	'trace-cat trace'
	'idtuple-normalize trace'
	'trace-sort --memory 32M trace'
	'trace-select --from 10% trace'
	'trace-align trace'
	'trace-stat trace'
	'trace-fold trace'
	'trace-fold --ranks trace'
	'thresh-report trace'
	'wait-report trace'
	'trace-diff trace trace'
	'trace-export --to chrome trace'
	'trace-export --to folded trace'
	'trace-export --to csv trace'
	'trace-plot page trace'
	'trace-plot matrix trace'
	'stack-merge --at 20% trace'
	'stack-merge hang'
	'deadlock-report hang'
)

# growth_cost DIRECTORY COMMAND...: its CPU seconds and peak megabytes. A finding is no failure.
growth_cost() (
	cd "$1" || exit
	shift
	/usr/bin/time -q -o cost -f '%U %S %M' "$@" 2>said >/dev/null || [ $? = 1 ] ||
		{ cat said >&2 && exit 1; }
	awk -v s="$growth_floor_s" -v mb="$growth_floor_mb" 'function max(a, b) { return a > b ? a : b }
		{ print max($1 + $2, s), max($3 / 1024, mb) }' cost
)

# growth_shape SHAPE SIZE MEMORY: the rows of all tools, where memory may grow MEMORY times.
growth_shape() {
	local tool words small large
	mkdir small large
	(cd small && make-shape "$1" $(($2 / 10)))
	(cd large && make-shape "$1" "$2")
	for tool in "${growth_tools[@]}"; do
		read -ra words <<<"$tool"
		small=$(growth_cost small "${words[@]}")
		large=$(growth_cost large "${words[@]}")
		tool=${tool% hang}
		row "${tool%% trace*}" "a tenth: $1" "${large% *}" "${small% *}" s "<=$growth_time"
		row '  its memory' "a tenth: $1" "${large#* }" "${small#* }" MB "<=$3"
	done
	rm -r small large
}

for shape in ${SHAPES:-records ranks threads paths strides files overlaps depth}; do
	case $shape in
	records) growth_shape records 10000000 "$growth_flat" ;;
	files) growth_shape files 10000 "$growth_memory" ;;
	overlaps | depth) growth_shape "$shape" 50000 "$growth_memory" ;;
	*) growth_shape "$shape" 1000000 "$growth_memory" ;;
	esac
done
