load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_ptrace
}

# Writes "FUNCTION NAME = VALUE" for each variable of $JOB, once it has reached the frame given.
grab_values() {
	stack-grab --vars "$JOB" >stacks.rp && grep -q "^stack.*$1" stacks.rp || return
	awk -F'\t' '$1 == "var" {
		sub(/.*;/, "", $5); sub(/\|.*/, "", $5); split($6, attr, " ")
		print $5, substr(attr[1], 6), "=", substr(attr[2], 5) }' stacks.rp |
		sed -E 's/\\x20/ /g; s/\\x5c/\\/g; s/^([^ (]*)\([^=]*\) /\1 /' >values
}

# examine COMPILER LEVEL FILE FRAME
examine() {
	"$1" -g "-O$2" -o program "$ROOT/test/vars/$3"
	start ./program
	eventually grab_values "$4"
}

has_values() {
	local line
	while read -r line; do grep -qxF -- "$line" values || fail "no \"$line\" in:" "$(<values)"; done
}

# Each number, enum, string or plain address that gdb shows for a frame of ours is what we show.
# gdb 13 takes the entry value of the inlined `spins` from the wrong call.
agrees_with_gdb() {
	gdb -batch -nx -iex 'set debug-file-directory .' -ex 'set print entry-values no' -ex 'set width 0' -ex 'bt full' -p "$JOB" >gdb.txt 2>/dev/null
	trace-cat -q gdb.txt | awk -F'\t' -v least="$1" '
		function attr(key) { return match(" " $6, " " key "=[^ ]*") ? substr($6, RSTART + length(key) + 1, RLENGTH - length(key) - 2) : "" }
		$1 != "var" { next }
		{ depth = split($5, frames, ";"); sub(/.*\|/, "", frames[depth]); key = frames[depth] " " attr("name"); value = attr("val") }
		FILENAME != "-" { ours[key] = value; next }
		key !~ /^kinds/ || seen[key]++ || key ~ /^kinds.f90:27 |^kinds.c:46 spins| (_|\.)/ { next }
		{ sub(/^@0x[0-9a-f]*:\\x20/, "", value); sub(/^0x[0-9a-f]*\\x20"/, "\"", value); sub(/^app::Phase::/, "", value); gsub(/\\x5c000/, "", value) }
		value !~ /^(-?[0-9.e+-]+|[A-Za-z_.]+|".*"|0x[0-9a-f]+|<optimized\\x20out>)$/ || value == "..." || key ~ /f90.* (link|grown)$/ { next }
		{ compared++ }
		ours[key] "" != value "" && !(value ~ /^0\.[0-9]+$/ && (ours[key] - value) ^ 2 < 1e-15) { print key ": gdb " value ", ours " ours[key]; wrong = 1 }
		END { if (compared < least) print "only " compared " were compared"; exit wrong || compared < least }' stacks.rp -
}

@test "C: every kind of value, as gdb shows it" {
	need gdb
	examine gcc 0 kinds.c pause
	has_values <<-'EOF'
		main tiny = -5
		main letter = 120 'x'
		main name = "a\tb\"c"
		main wild = 0x8
		main third = 0.33333334
		main z = (1,2)
		main cell = {id = 3, mass = 4.5, low = 5, high = -100}
		main many = {9, 0, 0, 0, 0, 0, 0, 0, ... (100 elements)}
		main inside = &table+8
		main shadowed = 2
		exchange colour = DARK
		exchange calls = 48
	EOF
	grep -q 'name=later .*declared=later' stacks.rp
	agrees_with_gdb 25
}

@test "optimised C: inlined frames, what only the caller kept, what is gone, and vector registers" {
	need gdb
	examine gcc 2 kinds.c pause
	has_values <<-'EOF'
		exchange tag = 7
		exchange label = "halo"
		exchange constant = -12
		inlined spins = 0
		exchange unused = <optimized out>
		inlined pair = {first = 7, second = 14}
		wait_here half = 4.375
	EOF
	agrees_with_gdb 25
	start ./program spin
	in_loop() { grab_values wait_here && grep -q twice values; }
	eventually in_loop
	has_values <<<'wait_here twice = 17.5'
}

@test "clang's DWARF 5, DWARF 4, and split DWARF" {
	need clang
	for compiler in clang 'gcc -gdwarf-4' 'gcc -gsplit-dwarf'; do
		$compiler -g -O2 -o "${compiler// /}" "$ROOT/test/vars/kinds.c"
		start "./${compiler// /}"
		eventually grab_values pause
		printf '%s\n' 'exchange tag = 7' 'exchange calls = 48' 'main tenth = 0.1' 'wait_here weight = 8.75' | has_values
	done
}

@test "C++: references, strings, vectors and scoped enums" {
	need gdb
	examine g++ 2 kinds.cpp pause
	has_values <<-'EOF'
		app::Grid::step rank = 7
		app::Grid::step phase = solve
		app::Grid::step title = "a title too long to be kept inline"
		app::Grid::step brief = "abc"
		app::Grid::step peers = {3, 1, 2}
	EOF
	agrees_with_gdb 4
}

@test "C++: types that are described in units of their own" {
	printf '%s\n' '#include <array>' '#include <vector>' '#include <unistd.h>' \
		'int main() { std::array<int, 2> pair{1, 2}; std::vector<bool> flags{true}; return pause(); }' >types.cpp
	g++ -g -fdebug-types-section -o types types.cpp
	start ./types
	eventually grab_values pause
	has_values <<<'main pair = {_M_elems = {1, 2}}'
	lacks "$(<values)" 'true, false'
}

@test "Fortran: arguments by reference, strings, allocatables and array sections" {
	need gdb
	for level in 0 2; do
		examine gfortran "$level" kinds.f90 nanosleep
		has_values <<-'EOF'
			solver::step label = "halo"
			solver::step part = {1, 3, 5}
			solver::step work = {1.5, 2.5}
			kinds name = "mesh"
			kinds grown = "grown"
			kinds grid = {1, 2, 3, 4, 5, 6}
			kinds link = 11
			kinds one = {id = 3, mass = 4.5}
		EOF
		[ "$level" = 2 ] || has_values <<<'kinds empty = <not allocated>'
		agrees_with_gdb 6
		kill "$JOB"
	done
}

@test "in a job, the values that differ come first, and MPI's own frames have none" {
	mpicc -g -o tags "$ROOT/test/vars/tags.c"
	start_job 3 ./tags
	all_wait() { stack-grab -q --vars --job "$JOB" >stacks.rp && [ "$(grep -cE '^stack.*MPI_(Recv|Barrier)' stacks.rp)" = 3 ]; }
	eventually all_wait
	try 'stack-merge --vars stacks.rp | first -n 6'
	output_is <<-'EOF'
		Values that differ between ranks:
		  in exchange, called from main:
		    peer = 1 [0]
		    peer = 0 [1]
		    tag = 7 [0]
		    tag = 8 [1]
	EOF
	has "$(stack-merge --vars stacks.rp)" "count = '1' [0-1]"
	[ "$(grep ^var stacks.rp | cut -f5 | grep -cv 'tags.c:[0-9]*$')" = 0 ]
}

@test "a very deep stack gives the variables of its inner frames, and says so" {
	echo 'int pause(void); int down(int n) { return n ? down(n - 1) + 1 : pause(); } int main(void) { return down(5000); }' >deep.c
	gcc -g -o deep deep.c
	start ./deep
	eventually grab_values pause
	try "stack-grab --vars $JOB | wc -c"
	says 'variables are shown for its innermost'
	[ "$output" -lt 6000000 ]
	printf '%s\n' 'down n = 0' 'down n = 20' | has_values
}
