# rankpipe.mk, from a directory outside the tree.
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export RANKPIPE=$ROOT RANKPIPE_BIN=$BUILD/bin LAUNCH="timeout 120 ${MPIRUN[*]}"
	# shellcheck disable=SC2016
	echo 'include $(RANKPIPE)/include/rankpipe/rankpipe.mk' >Makefile
}

# a_run DIRECTORY LENGTH: two ranks' traces.
a_run() {
	mkdir -p "$1"
	for rank in 0 1; do
		framed "proc  rank=$rank  0  $2  -  size=2 state=finalized" "span  rank=$rank/thread=0  0  $2  solve  -" >"$1/rank-$rank.rp"
	done
}

# Makes all files equally old, so that whatever is written next is newer on any file system.
age() {
	find . -exec touch -d "@$((EPOCHSECONDS - 3600))" {} +
}

# The visible files that were written since.
written() {
	find . -mindepth 1 -maxdepth 1 ! -name '.*' ! -name 'separate-stderr*' -mmin -30 -printf '%f\n' | sort | xargs
}

@test "the scaling study in rankpipe(7) runs as shown, and redoes only what changed" {
	sed -n '/^\.Ss A scaling study/,/^\.Ed/p' "$ROOT/man/rankpipe.7" | sed '1,/^\.Bd/d; $d; s/\\e/\\/g' >Makefile
	[ -s Makefile ]
	printf '#!/bin/sh\nexec "%s" init +step barrier - finalize\n' "$APPS/steps" >app
	chmod +x app
	study() { make -j4 MPIRUN="$LAUNCH" CHECK_METRICS=calls "$@" </dev/null; }
	try study
	[ "$(awk '/prof.rp$/ { print $1, $NF }' strong.scaling | xargs)" = '1 np1.prof.rp 2 np2.prof.rp 4 np4.prof.rp' ]
	[ -e np4.run/rank-3.rp ]
	try 'study -q'
	age
	rm -r np2.run
	try study
	[ "$(written)" = 'np2.prof.rp np2.run strong.scaling' ]
	try 'study check accept'
	has "$output" 'np4: No regression'
	age
	sed -i 's/barrier/barrier barrier/' app
	try -2 'study np2.check'
	has "$output" 'np2: REGRESSION'
}

@test "each target is what its tool gives, from a directory, a file or a compressed one" {
	a_run a.run 100
	mkdir sub
	trace-cat a.run -o b.rp
	trace-cat a.run -o sub/c.rp.gz
	try 'make -j8 {a,b,sub/c}.{sorted.rp.gz,prof.rp,report,tree}'
	for name in a b sub/c; do
		zcat $name.sorted.rp.gz | cmp - <(idtuple-normalize a.run | trace-sort)
		trace-fold a.run | cmp - $name.prof.rp
		thresh-report a.run | cmp - $name.report
		stack-merge --at 50% a.run | cmp - $name.tree
	done
	try 'make -q {a,b,sub/c}.{sorted.rp.gz,prof.rp,report,tree}'
}

@test "a run has a page" {
	a_run a.run 100
	try 'make a.html'
	trace-plot page a.run | cmp - a.html
}

@test "a rewritten file of a run, or other flags, redo just their targets" {
	a_run a.run 100
	a_run b.run 100
	echo 'all: a.report a.prof.rp b.report b.prof.rp' >>Makefile
	try make
	age
	a_run a.run 200
	try make
	[ "$(written)" = 'a.prof.rp a.report' ]
	age
	echo "b.report: REPORT_FLAGS = --flat --metric 'time'" >>Makefile
	try make
	[ "$(written)" = 'Makefile b.report' ]
	grep -q 'OWN TIME' b.report
	try 'make -q b.report'
	sed -i '$d' Makefile
	try make
	grep -q TOP-DOWN b.report
}

@test "a failed stage leaves no target, not even the old one" {
	a_run a.run 100
	try 'make a.{sorted.rp.gz,prof.rp,report,tree}'
	cp a.run/rank-1.rp whole
	for damage in '/end/d' '3s/span/sp an/'; do
		age
		sed "$damage" whole >a.run/rank-1.rp
		for target in sorted.rp.gz prof.rp report tree verdict html; do
			try -2 "make a.$target"
			[ ! -e "a.$target" ]
		done
	done
}

@test "a failed job leaves no run, and a hung one can still get its tree and verdict" {
	cat >>Makefile <<-'EOF'
		bad.run: ; $(call measure,,false)
		comma.run: ; $(call measure,,echo a,b)
		hung.run: RUN_FLAGS = --hang-timeout 0.5s --kill-on-hang
		hung.run: ; $(call measure,$(LAUNCH) -n 3,$(APPS)/hang || true)
	EOF
	try -2 'make bad.report'
	[ "$(echo bad*)" = bad.run.partial ]
	try -2 'make comma.run'
	says 'in a variable'
	try 'make -j2 hung.verdict hung.tree </dev/null'
	grep -qi deadlock hung.verdict
	grep -q MPI_Recv hung.tree
}

@test "jobs take turns under make -j" {
	cat >>Makefile <<-'EOF'
		%.run: ; $(call measure,,sh -c 'mkdir busy && sleep 0.1 && rmdir busy')
	EOF
	try 'make -j3 a.run b.run c.run'
}

@test "check fails until a change is accepted, and an incomplete run never is" {
	a_run a.run 100
	try -2 'make check'
	says 'RUNS is empty'
	printf 'RUNS = a\nCHECK_METRICS = time calls\n' >>Makefile
	try -2 'make check'
	says 'make a.accept'
	try 'make accept && make check'
	trace-fold --ranks --places none a.run | cmp - baseline/a.rp
	age
	a_run a.run 200
	try -2 'make check || make check'
	has "$output" 'a: REGRESSION'
	has "$output" "a: No regression. The run's calls"
	echo '150% solve' >baseline/a.limits
	try 'make check'
	rm baseline/a.limits
	try 'make accept && make check'
	cp baseline/a.rp accepted
	age
	rm a.run/rank-1.rp
	try -2 'make accept'
	says 'rank [1] left no records'
	cmp accepted baseline/a.rp
}

@test "the tools beside the file are found without the PATH" {
	mkdir -p prefix/include
	cp -r "$ROOT/include/rankpipe" prefix/include
	ln -s "$BUILD/bin" prefix/bin
	a_run a.run 100
	try "env -u RANKPIPE_BIN PATH=/usr/bin:/bin make RANKPIPE=prefix a.report"
	has "$output" prefix/bin/thresh-report
}

@test "repeated runs are kept in the baseline, and noise that fails one run a side passes" {
	# Stands in for the launcher: writes a run whose length is the next line of "lengths".
	cat >launch <<-'EOF'
		while [ "$1" != -o ]; do shift; done
		length=$(head -n 1 lengths) && sed -i 1d lengths && mkdir -p "$2"
		printf 'prof\trank=0-1\t-\t%s\tsolve\t-\n' "$length" >"$2/rank-0.rp"
	EOF
	# shellcheck disable=SC2016
	printf '%s\n' 'RUNS = a' 'a.run: ; $(call measure,sh launch,app)' >>Makefile
	printf '%s\n' 100 130  100 131 102 129 101  130 99 128 103 132  150 151 152 153 154  100 >lengths
	try 'make accept && rm -r a.run'
	try -2 'make check'
	says 'set REPEATS'
	try -2 'make check REPEATS=5'
	says 'a.run was measured with REPEATS=1'
	try 'rm -r a.run && make accept REPEATS=5 && rm -r a.run'
	[ "$(echo baseline/a.rp baseline/a.repeats/* | wc -w)" = 5 ]
	try 'make check REPEATS=5'
	has "$output" 'Medians of 5 and 5 runs, with a rank test'
	try -2 'rm -r a.run && make check REPEATS=5'
	has "$output" 'a: REGRESSION'
	try 'rm -r a.run && make accept'
	[ "$(echo baseline/*)" = baseline/a.rp ]
	try -2 'rm -r a.run && make check REPEATS=some'
	says 'must be a number'
}

@test "a real job is repeated, and its reports are of the first run" {
	# shellcheck disable=SC2016
	echo 'a.run: ; $(call measure,$(LAUNCH) -n 2,$(APPS)/steps init +step barrier - finalize)' >>Makefile
	try 'make a.report a.accept a.check REPEATS=2 CHECK_METRICS=calls </dev/null'
	has "$output" 'Medians of 2 and 2 runs'
	grep -q ' 1 MPI_Barrier' a.report
}

# shellcheck disable=SC2016
@test "every name stays text, or is refused before anything is touched" {
	echo '%.run: ; $(call measure,,true)' >measure.mk
	for name in 'np(4)' 'a$(>PWN)' 'b`>PWN`' "it's" 'c"d' 'e&f' 'g,h' 'i>PWN' '-j' 'k[1]' '(l)' '!'; do
		a_run "./$name.run" 100
		for _ in new again; do
			make -s BASELINE_DIR='base $$(>PWN) line' -- "$name".{report,tree,sorted.rp.gz,accept,check} >out
		done
		grep -q solve "./$name.report"
		grep -qF -- "$name: No regression" out
		[ -s "base \$(>PWN) line/$name.rp" ]
		make -s -f Makefile -f measure.mk MEASURE_LOCK='my lock' -- "x$name.run"
		[ -d "x$name.run" ]
	done
	[ ! -e PWN ]
	mkdir my && touch my/data
	printf '%s\n' 'my\ run.run: ; $(call measure,,true)' >>Makefile
	a_run run.run 100
	for target in 'my run.run' 'my run.report' 'my run.accept'; do
		try -2 "make '$target'"
	done
	a_run k1.run 100
	rm 'k[1].report'
	try -2 "make 'k[1].report'"
	says 'rename the run'
	[ -e my/data ]
	[ -d run.run ]
}

@test "an installation under a path with a space finds its tools" {
	mkdir -p "my  o'pt/include"
	cp -r "$ROOT/include/rankpipe" "my  o'pt/include"
	ln -s "$BUILD/bin" "my  o'pt/bin"
	printf 'include %s\n' "${PWD// /\\ }/my\\ \\ o'pt/include/rankpipe/rankpipe.mk" >Makefile
	a_run a.run 100
	try "env -u RANKPIPE_BIN PATH=/usr/bin:/bin make a.report a.accept a.check"
	has "$output" 'a: No regression'
}
