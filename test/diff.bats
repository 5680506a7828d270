load common

# profile FILE 'RANKS PATH MILLISECONDS [ATTR...]'...
profile() {
	printf '%s\n' "${@:2}" | awk 'BEGIN { print "#rankpipe 1 begin" } END { print "#rankpipe 1 end" }
		{ printf "prof\trank=%s\t-\t%.0f\t%s\t%s\n", $1, $3 * 1e6, $2, (NF > 3 ? $4 (NF > 4 ? " " $5 : "") : "-") }' >"$1"
}

# Compares the rows of $output, with single spaces, with the arguments.
rows_are() {
	[ -n "$output" ]
	diff -u <([ $# = 0 ] || printf '%s\n' "$@") <(sed -nE '/^verdict/,/^$/ { /^verdict|^$/d; s/ +/ /g; p; }' <<<"$output")
}

WAIT='step;MPI_Allreduce||mpi'

# One rank of a thousand takes MS more in relax, and the others wait for it.
straggler() {
	profile "$1" '0-999 step;relax 8000' '0-999 io 1000' "0-999 $WAIT 1000" "2 step;relax $2" "0-1,3-999 $WAIT $2"
}

@test "one slow rank of a thousand comes before those that wait for it, as the manual shows" {
	straggler base.rp 0
	straggler new.rp 4000
	try -1 'trace-diff base.rp new.rp'
	says_nothing
	same <(sed -n '/^REGRESSION/,/^waiting/p' "$ROOT/man/trace-diff.1") <(head -n 5 <<<"$output")
	has "$output" 'One run a side is too few'
	try 'trace-diff new.rp base.rp'
	rows_are 'better 5.00 s 1.00 s -80.0% -28.6% 0 step/MPI_Allreduce' 'better 12.0 s 8.00 s -33.3% -28.6% 0 step/relax'
}

@test "work that is within its limits is still named as the cause of waiting" {
	straggler base.rp 0
	straggler new.rp 400
	trace-fold --ranks --places none base.rp -o stats.rp
	for base in base.rp stats.rp; do
		for by in max avg; do
			try -1 "trace-diff --by $by $base new.rp"
			has "$(sed -n 4p <<<"$output" | tr -s ' ')" 'cause 8.00 s 8.40 s +5.0% +4.0% 2 step/relax'
			has "$(sed -n 5p <<<"$output")" waiting
		done
	done
}

@test "an MPI call that is slower on every rank is not waiting, and its insides are not blamed" {
	profile base.rp '0-3 main;f 900' '0-3 main;PMPI_Bcast;poll 100'
	profile new.rp '0-3 main;f 900' '0-3 main;PMPI_Bcast;spin 400' '1 main;f 100'
	try -1 'trace-diff base.rp new.rp'
	rows_are 'worse 100 ms 400 ms +300.0% +30.0% 0 main/PMPI_Bcast' 'worse 900 ms 1.00 s +11.1% +10.0% 1 main/f'
}

@test "the average hides one rank, and sees all but the slowest" {
	profile base.rp '0-99 a 100' '0 a 100'
	profile one.rp '0-99 a 100' '0 a 200'
	profile most.rp '0-99 a 200'
	try -1 'trace-diff base.rp one.rp'
	try 'trace-diff --by avg base.rp one.rp'
	try 'trace-diff base.rp most.rp'
	try -1 'trace-diff --by avg base.rp most.rp'
	rows_are 'worse 101 ms 200 ms +98.0% +98.0% - a'
}

@test "a regression needs the threshold of its path and the floor of the run, exactly" {
	profile base.rp '0 a 100' '0 b 5' '0 c 895'
	while read -r expected a b flags; do
		profile new.rp "0 a $a" "0 b $b" '0 c 895'
		try "-$expected" "trace-diff $flags base.rp new.rp"
	done <<-'EOF'
		1 110 5
		0 109.999999 5
		1 100 15
		0 100 14.999999
		1 100 6 --floor 0.1%
		0 110 5 --threshold 11
		0 240 5 -t 150%
		1 250 5 -t 150%
		0 100 5 -t 0 --floor 0
		0 10 1
	EOF
}

@test "a caller is blamed for its own cost, or for many small changes, and else not" {
	profile base.rp '0 main;a 100' '0 main;a;big 600' '0 main;b;k'{10..39}' 10'
	profile new.rp '0 main;a 150' '0 main;a;big 600' '0 main;b;k'{10..39}' 15'
	try -1 'trace-diff base.rp new.rp'
	rows_are 'worse 300 ms 450 ms +50.0% +15.0% 0 main/b' 'worse 100 ms 150 ms +50.0% +5.0% 0 main/a (own)'
}

@test "paths that appear or vanish are listed, and fail only if they add cost" {
	profile base.rp '0 main;a 500' '0 main;b;deep 500'
	profile added.rp '0 main;a 500' '0 main;b;deep 500' '0 main;c;d 50' '0 main;tiny 1'
	try -1 'trace-diff base.rp added.rp'
	rows_are 'worse 0 50.0 ms appeared +5.0% 0 main/c' '- 0 1.00 ms appeared +0.1% 0 main/tiny'
	try 'trace-diff added.rp base.rp'
	rows_are 'better 50.0 ms 0 vanished -4.8% 0 main/c' '- 1.00 ms 0 vanished -0.1% 0 main/tiny'
	profile renamed.rp '0 main;A 500' '0 main;b 500'
	try 'trace-diff base.rp renamed.rp'
	rows_are '- 0 500 ms appeared +50.0% 0 main/A' '- 500 ms 0 vanished -50.0% 0 main/a' '- 500 ms 0 vanished -50.0% 0 main/b/deep'
	try 'trace-diff renamed.rp base.rp'
	profile slower.rp '0 main;A 600' '0 main;b;deep 500'
	try -1 'trace-diff base.rp slower.rp'
	profile many.rp '0 main;a 500' '0 main;b;deep 500' '0 k'{1..12}' 0.1'
	try 'trace-diff base.rp many.rp'
	has "$output" '2 more rows are left out'
	[ "$(trace-diff --all base.rp many.rp | grep -c appeared)" = 12 ]
}

@test "lines and addresses that moved are no change" {
	profile base.rp '0 main|a.c:10;MPI_Recv|a.c:20|mpi 50' '0 main|a.c:11;??|libx.so+0x10 50'
	profile new.rp '0 main|a.c:15;MPI_Recv|a.c:25|mpi 50' '0 main|a.c:16;??|libx.so+0x90 50'
	try 'trace-diff base.rp new.rp'
	rows_are
	try 'trace-diff --places mpi base.rp new.rp'
	has "$output" 'main/MPI_Recv at a.c:25'
}

@test "spans, samples, profs and stats, in files, directories and pipes, compare alike" {
	profile base.rp '0 a;b 0.00001' '1 a;b 0.00002'
	mkdir spans
	framed 'span  rank=0  0  10  a;b  -' >spans/rank-0.rp
	framed 'span  rank=1  0  30  a;b  -' | gzip >spans/rank-1.rp.gz
	framed 'sample  rank=0  0  10  a;b  -' 'sample  rank=1  0  30  a;b  -' >samples.rp
	for new in spans samples.rp '<(trace-fold spans)' '- < <(trace-fold --ranks spans)'; do
		try -1 "trace-diff base.rp $new"
		rows_are 'worse 20 ns 30 ns +50.0% +50.0% 1 a/b'
	done
}

@test "a baseline of stats gives the verdicts of the run that it came from" {
	for seed in {1..10}; do
		random-records "$seed" 200 costs >a.rp
		{ cat a.rp && grep -v '^proc' a.rp | awk "NR % 3 != $seed % 3"; } >b.rp
		trace-fold --ranks --places none a.rp -o a-stats.rp
		trace-fold --ranks --places none b.rp -o b-stats.rp
		for flags in '' '--by avg'; do
			try "trace-diff -t 0 --floor 0 $flags a-stats.rp a.rp"
			rows_are
			try -1 "trace-diff $flags a.rp b.rp -r -o whole.rp"
			try -1 "trace-diff $flags a-stats.rp b-stats.rp -r -o reduced.rp"
			same <(sed -E 's/ (verdict=cause|selfrank=[0-9]+)//g; s/waiting/worse/' whole.rp) \
				<(sed -E 's/ (verdict=cause|selfrank=[0-9]+)//g; s/waiting/worse/' reduced.rp)
			try -1 "tac b.rp | grep -v '^#' | trace-diff $flags a.rp - -r"
			output_is <whole.rp
		done
	done
}

@test "stats tell the rank of a path's own cost, and of time outside all paths" {
	profile base.rp '0-1 a 100' '0-1 a;b 100' '0 a;b 200'
	profile new.rp '0-1 a 100' '0-1 a;b 100' '0 a;b 200' '1 a 50'
	try -1 'trace-fold --ranks new.rp | trace-diff base.rp -'
	rows_are 'worse 100 ms 150 ms +50.0% +12.5% 1 a (own)'
	records 'proc  rank=0-1  0  100  -  size=2' 'prof  rank=0-1  -  50  a' >base.rp
	records 'proc  rank=0-1  0  100  -  size=2' 'prof  rank=0  -  50  a' 'prof  rank=1  -  20  a' >new.rp
	try -1 'trace-fold --ranks new.rp | trace-fold --ranks | trace-diff base.rp -'
	rows_are 'worse 50 ns 80 ns +60.0% +30.0% 1 (outside all measured paths)'
}

@test "saved reports of other tools are baselines, and a rank that they do not tell is not named" {
	printf 'main;a 100\nmain;b 100\n' | trace-cat -o old.rp
	printf 'main;a 100\nmain;b 150\n' | trace-cat -o new.rp
	try -1 'trace-diff --metric samples old.rp new.rp'
	rows_are 'worse 100 150 +50.0% +25.0% 0 main/b'
	records 'stat  rank=0-3  -  40  a  max=10' >old.rp
	records 'stat  rank=0-3  -  50  a  max=20' >new.rp
	try -1 'trace-fold --ranks new.rp | trace-diff old.rp -'
	rows_are 'worse 10 ns 20 ns +100.0% +100.0% - a'
}

@test "limits beside the baseline loosen, tighten and ignore, also for callers" {
	profile base.rp '0 main;io;write 300' '0 main;halo;pack[x] 300' '0 main;relax 400'
	profile new.rp '0 main;io;write 900' '0 main;halo;pack[x] 450' '0 main;relax 412'
	printf '\357\273\277# noisy\r\n\r\nignore\tio \r\n60%% halo/pa*[x]' >base.limits
	try 'trace-diff base.rp new.rp'
	says_nothing
	has "$output" 'or as in base.limits'
	has "$output" 'Ignored: main/io.'
	try -1 'trace-diff --limits /dev/null base.rp new.rp'
	while read -r expected line; do
		try "-$expected" "trace-diff --limits <(cat base.limits; echo; echo '$line') base.rp new.rp"
		says_nothing
	done <<-'EOF'
		1 2% /main/relax
		1 2 main;relax
		0 2% floor=2% relax
		0 2% metric=calls relax
		1 100% io/write
		1 1% -
	EOF
	echo '2% /relax' >>base.limits.more
	try -1 'trace-diff --limits base.limits.more base.rp new.rp'
	says "base.limits.more:1: no path matches '/relax'"
}

@test "a tighter limit on many small paths does not hide that they all got slower" {
	profile base.rp '0 main;kernel'{1..200}' 5'
	profile new.rp '0 main;kernel'{1..200}' 7'
	for line in '5% kernel*' '39% kernel*'; do
		try -1 "trace-diff --limits <(echo '$line') base.rp new.rp"
		rows_are 'worse 1.00 s 1.40 s +40.0% +40.0% 0 main'
	done
	for line in '41% kernel*' 'ignore kernel*' '5% floor=2% kernel*'; do
		try "trace-diff --limits <(echo '$line') base.rp new.rp"
	done
}

@test "waiting for a path that is ignored or allowed to grow is no regression, unless it is longer" {
	straggler base.rp 0
	straggler new.rp 4000
	{ cat new.rp && records "prof  rank=0  -  2000000000  $WAIT  -"; } >longer.rp
	for limit in ignore 60%; do
		echo "$limit relax" >base.limits
		try 'trace-diff base.rp new.rp'
		has "$output" 'Ignored: step/MPI_Allreduce'
		try -1 'trace-diff base.rp longer.rp'
	done
	echo '40% relax' >base.limits
	try -1 'trace-diff base.rp new.rp'
	has "$output" 'in 2 paths'
}

@test "a bad limits file is trouble that names the line" {
	profile base.rp '0 a 1'
	while IFS=: read -r line cause; do
		printf '\n%s\n' "$line" >base.limits
		try -2 'trace-diff base.rp base.rp'
		says "base.limits:2: $cause"
	done <<-'EOF'
		a 25%:expected ignore or a percentage
		2,5% a:expected ignore or a percentage
		-5% a:expected ignore or a percentage
		25%:the limit needs a path
		5% floor=x a:expected a floor
	EOF
	try -2 'trace-diff --limits nowhere base.rp base.rp'
	try -2 'trace-diff --limits /dev/zero base.rp base.rp'
}

# repeats NAME MS...: a run for each.
repeats() {
	local i=0 ms
	for ms in "${@:2}"; do
		profile "$1$((i++)).rp" "0 a $ms" '0 b 100'
	done
}

@test "repeated runs compare medians, and need significance once there are enough" {
	repeats b 100 101 900 99 102 98
	repeats n 120 121 119 122 118 10
	try -1 'trace-diff --base b0.rp --base b1.rp --base=b2.rp --new n0.rp --new n1.rp --new n5.rp'
	rows_are 'worse 101 ms 120 ms +18.8% +9.5% 0 a'
	has "$output" 'Medians of 3 and 3 runs: too few to tell a change from noise, which takes 4 a side.'
	try -1 'trace-diff -r --base b[0-2].rp --new n[0-2].rp'
	says 'too few runs'
	try 'trace-diff --new n?.rp --base b?.rp'
	rows_are 'uncertain 100 ms 120 ms +18.9% +9.5% 0 a'
	try -1 'trace-diff --base b[01345].rp --new n[0-4].rp'
	has "$output" 'with a rank test at 0.05 over 2 comparisons'
	try -1 'trace-diff --alpha 0.1% --base b[01345].rp --new n[0-4].rp'
	has "$output" 'too few'
}

@test "a slow rank that is another in each run is caught too" {
	for i in {0..7}; do
		profile "b$i.rp" "0-7 a 10$i"
		profile "n$i.rp" "0-7 a 10$i" "$i a 30"
	done
	try -1 'trace-diff --base b?.rp --new n?.rp'
	has "$output" 'with a rank test'
}

@test "the rank test agrees with trying every order" {
	"$BUILD/test/unit/wilcoxon"
}

@test "with 5% noise, 200 paths and 10 runs a side: at most 1 false alarm in 100, and 95 slow ranks caught" {
	plain_build_only 'would take minutes'
	"$ROOT/test/simulate.sh" 100 8 1 0 >counts
	cat counts
	[ "$(awk '$2 <= 1 && $3 >= 95' counts | wc -l)" = 2 ]
}

@test "one rank of 256 is seen through the noise of the others" {
	read -r rank path < <(random-runs 1 256 10)
	try -1 'trace-diff --base base-* --new slow-*'
	has "$output" 'in 1 path'
	has "$output" " $rank  $path"
}

@test "one more call or byte fails, also against a baseline of times" {
	profile base.rp '0-3 step;k 90 calls=1000000' "0-3 $WAIT 10 calls=5000 bytes=40000" '0-3 MPI_Test||mpi 1 calls=7'
	profile new.rp '0-3 step;k 90 calls=1000000' "0-3 $WAIT 10 calls=5100 bytes=40001" '0-3 MPI_Test||mpi 1 calls=9'
	trace-fold --ranks --places none base.rp -o stats.rp
	for base in base.rp stats.rp; do
		try "trace-diff $base new.rp"
		try -1 "trace-diff --metric calls $base new.rp"
		rows_are 'worse 5000 5100 +2.0% +0.010% 0 step/MPI_Allreduce'
		has "$output" 'Ignored: MPI_Test.'
		try -1 "trace-diff --metric bytes $base new.rp"
		rows_are 'worse 40000 40001 +0.003% +0.003% 0 step/MPI_Allreduce'
		try "trace-diff --metric calls new.rp $base"
		try "trace-diff --metric bytes $base base.rp"
		rows_are
	done
	try -2 'trace-diff --metric calls --by avg stats.rp new.rp'
	says 'trace-fold --ranks --metric calls'
	try -1 'trace-diff --metric calls --by avg <(trace-fold --ranks --metric calls base.rp) new.rp'
}

@test "any metric works, in one unit" {
	profile base.rp '0 a 1 metric=energy unit=uJ' '0 b 9'
	profile new.rp '0 a 2 metric=energy unit=uJ' '0 b 1'
	try -1 'trace-diff --metric energy base.rp new.rp'
	has "$output" 'energy went from 1000000 to 2000000 uJ'
	rows_are 'worse 1000000 2000000 +100.0% +100.0% 0 a'
	try -2 'trace-diff --metric energy base.rp <(sed s/uJ/mJ/ new.rp)'
	says 'its unit is mJ'
	try -2 'trace-diff --metric flops base.rp new.rp'
	says 'one of: energy, time'
}

@test "a run that is cut short, empty, or lacks ranks is trouble on either side, never a pass" {
	framed 'proc  rank=0-2  0  9  -  size=3 state=finalized' 'prof  rank=0-2  -  5  a  -' >good.rp
	head -n -1 good.rp >cut.rp
	: >nothing.rp
	framed </dev/null >empty.rp
	grep -v ^prof good.rp >procs.rp
	records 'prof  rank=0-2  -  0  a' >zero.rp
	records 'prof  rank=0,2  -  5  a' >gap.rp
	sed s/0-2/0-1/ good.rp >missing.rp
	trace-fold --ranks missing.rp -o reduced.rp
	for state in killed running exited; do
		sed s/finalized/$state/ good.rp >$state.rp
	done
	while IFS=: read -r file cause; do
		for operands in "good.rp $file" "$file good.rp" "--base good.rp --new good.rp $file"; do
			try -2 "trace-diff -q $operands"
			says "$file"
			says "$cause"
			[ -z "$output" ]
		done
		try -2 "trace-diff --partial good.rp $file"
		lacks "$output" 'No regression'
	done <<-'EOF'
		cut.rp:incomplete input
		nothing.rp:incomplete input
		empty.rp:no span, sample, prof or stat
		procs.rp:no span, sample, prof or stat
		zero.rp:the run is empty
		gap.rp:rank [1] left no records
		missing.rp:rank [2] left no records
		reduced.rp:rank [2] left no records
		killed.rp:got killed
		running.rp:had not ended
		exited.rp:without MPI_Finalize
		nowhere.rp:No such file
	EOF
	try -2 'trace-diff --partial -r good.rp missing.rp -o out.rp'
	[ ! -e out.rp ]
	grep -q result=incomplete out.rp.partial
}

@test "different numbers of ranks get a warning" {
	profile base.rp '0-3 a 1'
	profile new.rp '0-7 a 1'
	try 'trace-diff base.rp new.rp'
	says_exactly 'trace-diff: warning: the runs have different numbers of ranks: 4 in base.rp, 8 in new.rp'
	has "$output" '4 ranks before and 8 after'
}

@test "mistakes on the command line are refused" {
	profile a '0 a 1'
	for words in '' a 'a a a' '--base a' 'a --base a --new a' '--base a a --new a' '- -' '--json -r a a' '--alpha 5 a a'; do
		try -2 "trace-diff $words <a"
		says 'see trace-diff --help'
	done
}

@test "records, JSON and Markdown carry the rows, and names stay text" {
	profile base.rp '0-1 m;a 100' '0-1 m;gone 100'
	# shellcheck disable=SC2016
	profile new.rp '0-1 m;a 100' '1 m;a 50' '0 m;<b>`\x7c"\x1b@x 300'
	try -1 'trace-diff -r base.rp new.rp -o out.rp'
	try 'sed s/000000//g out.rp'
	framed <<-'EOF' | output_is
		diff  rank=0  -  400  -  was=200 self=0 selfwas=0 result=regression by=max runs=1 wasruns=1 ranks=2 wasranks=2 tested=0
		diff  rank=0  -  400  m  was=200 self=0 selfwas=0
		diff  rank=0  -  300  m;<b>`\x7c"\x1b@x  was=0 self=300 selfwas=0 change=appeared verdict=worse
		diff  rank=1  -  150  m;a  was=100 self=150 selfwas=100 verdict=worse
		diff  rank=0  -  0  m;gone  was=100 self=0 selfwas=100 change=vanished
	EOF
	try -1 'trace-diff --markdown base.rp new.rp'
	has "$output" '**REGRESSION in 2 paths.**'
	# shellcheck disable=SC2016
	has "$output" '| worse | 0 | 300 ms | appeared | +150.0% | 0 | `` m/<b>`\|"\x1b@x `` |'
	need python3
	try -1 'trace-diff --json base.rp new.rp -o out.json'
	python3 - <<-'EOF'
		import json
		got = json.load(open("out.json"))
		assert (got["result"], got["before"], got["after"], got["tested"]) == ("regression", 2e8, 4e8, False)
		assert [(r["verdict"], r["change"], r["percent"], r["percent_of_run"], r["rank"], r["path"][1]) for r in got["rows"]] == [("worse", "appeared", None, 150, 0, '<b>`|"\x1b@x'), ("worse", None, 50, 25, 1, "a"), (None, "vanished", -100, -50, 0, "gone")]
	EOF
}

@test "a real job: an extra collective fails, an aborted job is trouble, and its baseline is small" {
	mpi 2 trace-run -o base "$APPS/steps" init +step barrier - finalize
	mpi 2 trace-run --trace -o new "$APPS/steps" init +step barrier barrier - finalize
	trace-fold --ranks --places none base -o base.rp
	[ "$(grep -v '^#' base.rp | cut -f1 | uniq | xargs)" = 'proc stat peak' ]
	try -1 'trace-diff --metric calls base.rp new'
	rows_are 'worse 1 2 +100.0% +50.0% 0 step/MPI_Barrier'
	run ! mpi 1 trace-run -o aborted "$APPS/steps" init +step barrier abort
	try -2 'trace-diff aborted aborted'
	says 'incomplete'
}

@test "LAMMPS passes against itself and fails against a longer cutoff" {
	need_lammps
	sed 's/^run.*/run 20/' "$MELT" >in.base
	sed 's/2\.5/4.0/' in.base >in.longer
	for name in base base.again longer; do
		mpi 2 trace-run -o "$name" lmp -in "in.${name%.*}" -log none -screen none
	done
	try 'trace-diff --metric calls base base.again'
	try 'trace-diff --metric bytes base base.again'
	try -1 'trace-diff --metric bytes base longer'
	has "$output" MPI_Send
}

@test "a misspelt metric in a limits file is trouble, and a comment may follow a pattern" {
	profile base.rp '0 solve 1000' '0 step 10 metric=energy'
	profile new.rp '0 solve 1060' '0 step 10 metric=energy'
	while IFS=: read -r expected line cause; do
		echo "$line" >base.limits
		try "-$expected" 'trace-diff base.rp new.rp'
		if [ -n "$cause" ]; then says "base.limits:1: $cause"; else says_nothing; fi
	done <<-'EOF'
		1:2% solve # tight:
		1:2%	solve	#tight:
		1:2 % metric=time solve:
		0:2% metric=energy solve:
		2:2% metric=Time solve:there is no metric 'Time'; did you mean 'time'?
		2:2% metric=tiem solve:there is no metric
		2:2% metric=byte solve:there is no metric
		2:2% metric=enerrgy solve:there is no metric
		2:2% metric= solve:expected a metric
		2:2% # solve:the limit needs a path
		0:2% metric=cycles solve:these runs have no metric 'cycles'
	EOF
	sed -i 's/solve/step #3/' base.rp new.rp
	echo '2% step #3 # the third' >base.limits
	try -1 'trace-diff base.rp new.rp'
}

# 8 s of work that scales, 1 s on rank 0 that does not, and an exchange that grows.
study() {
	for n in "$@"; do
		profile "np$n" "0-$((n - 1)) step;relax $((8000 / n))" '0 step;output 1000' "0-$((n - 1)) halo;MPI_Send||mpi $((50 * n))"
		[ "$n" = 1 ] || framed "prof  rank=1-$((n - 1))  -  1000000000  $WAIT  -" >>"np$n"
	done
}

@test "strong scaling names serial work before the calls that wait for it, as the manual shows" {
	study 1 2 4 8
	try 'trace-diff --scaling strong np8 np1 np4 np2'
	says_nothing
	sed -n '/^Strong scaling/,/^With perfect/p' "$ROOT/man/trace-diff.1" | output_is
	has "$output" '8  2.40 s      3.77         47%  np8'
	has "$(tr -s ' ' <<<"$output" | grep step/ | sed -n 1p)" '875 ms 36.5% 1.00 s 1.00 s 0 step/output'
	lacks "$output" relax
	try "trace-diff --scaling strong --json np1 <(trace-fold --ranks np8) | jq -c '[.points[].ranks, .rows[].path[1]]'"
	[ "$output" = '[1,8,"output","MPI_Allreduce","MPI_Send"]' ]
	try 'trace-diff --scaling strong --markdown np1 np2'
	has "$output" '|--:|--:|--:|--:|:--|'
}

@test "weak scaling expects a constant time, and repeats count by their median" {
	profile a '0-1 relax 1000'
	for ms in 1200 1250 9000; do
		profile "b$ms" "0-7 relax $ms"
	done
	try 'trace-diff --scaling weak a b*'
	has "$(tr -s ' ' <<<"$output")" '8 1.25 s 3.20 80% b1200 and 2 more (median)'
	has "$(tr -s ' ' <<<"$output")" '250 ms 20.0% 1.00 s 1.25 s 0 relax'
	try -2 'trace-diff --scaling weak b*'
	says 'all have 8'
	for words in a 'a ./a' '-r a b1200' '--metric calls a b1200'; do
		try -2 "trace-diff --scaling weak $words"
		says 'see trace-diff --help'
	done
}

# sampled FILE 'RANKS PATH MILLISECONDS [ATTR]'...: two ranks, with a sample every 5 ms.
sampled() {
	profile "$@"
	framed 'proc  rank=0-1  0  0  -  size=2 state=finalized sampled=200' >>"$1"
}

@test "a sampled function that got slower is named, and a few samples more are no change" {
	local run='main;input;command;run'
	sampled base.rp "0-1 $run;force 1860" "0-1 $run;build 630" "0-1 $run;pack 5" "0-1 $run;MPI_Send||mpi 10"
	sampled noisy.rp "0-1 $run;force 1810" "0-1 $run;build 700" "0-1 $run;pack 15" "0-1 $run;rare 10" "0-1 $run;MPI_Send||mpi 10"
	sampled slower.rp "0-1 $run;force 1860" "1 $run;force 400" "0-1 $run;build 630" "0-1 $run;MPI_Send||mpi 10"
	try 'trace-diff --floor 0 base.rp noisy.rp'
	rows_are
	has "$output" 'beyond the noise of 200 samples a second'
	try -1 'trace-diff --floor 0 <(grep -v ^proc base.rp) <(grep -v ^proc noisy.rp)'
	for base in base.rp '<(trace-fold --ranks base.rp)'; do
		try -1 "trace-diff $base slower.rp"
		rows_are 'worse 1.86 s 2.26 s +21.5% +16.0% 1 .../command/run/force'
	done
	sed -i '/MPI_Send/s/10000000/12000000/' noisy.rp
	try -1 'trace-diff --floor 0 base.rp noisy.rp'
	has "$output" MPI_Send
}

@test "samples drawn from one program raise no alarm" {
	for seed in {1..12}; do
		awk -v seed="$seed" 'BEGIN { srand(seed); OFS = "\t"; print "proc", "rank=0-3", 0, 0, "-", "sampled=200"
			for (rank = 0; rank < 4; rank++) for (i = 0; i < 200; i++)
				print "prof", "rank=" rank, "-", 5000000, "main;f" int(4 * rand()) ";g" int(-3 * log(1 - rand())), "samples=1" }' >"$seed.rp"
		[ "$seed" = 1 ] || try "trace-diff $((seed - 1)).rp $seed.rp"
	done
}

@test "a sampled run and an unsampled one compare by their regions and MPI calls" {
	local step='step||region' send='MPI_Send||mpi'
	profile plain.rp "0-1 $step 900 calls=1" "0-1 $step;$send 100 calls=5"
	sampled same.rp "0-1 main;$step 0 calls=1" "0 main;$step;f 600" "0 main;$step;g 300" "1 main;$step;f 300" "1 main;$step;g;read||lib;io||io 600" \
		"0 main;$step;f;$send 90 calls=4" "0 main;$step;g;$send 10 calls=1" "1 main;$step;f;$send 10 calls=1" "1 main;$step;g;$send 90 calls=4"
	for flags in '' '--by avg' '--metric calls'; do
		for runs in 'plain.rp same.rp' 'same.rp plain.rp' '<(trace-fold --ranks plain.rp) same.rp'; do
			[ "$flags" != '--metric calls' ] || has "$(eval "trace-diff $flags $runs")" 'from 6 to 6'
			try "trace-diff -t 0 --floor 0 $flags $runs"
			rows_are
			has "$output" 'Only some runs are sampled'
		done
	done
	{ cat same.rp && framed "prof  rank=1  -  300000000  main;$step;h  -"; } >slower.rp
	try -1 'trace-diff plain.rp slower.rp'
	rows_are 'worse 900 ms 1.20 s +33.3% +30.0% 1 step (own)'
	try -1 'trace-diff plain.rp <(trace-fold --ranks slower.rp)'
	has "$output" '+30.0%'
}
