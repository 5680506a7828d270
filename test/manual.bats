# Runs alone, since some examples look for the one MPI job on this host.
# shellcheck disable=SC2317
load common

# Examples that need another program have tests of their own, which skip without it.
OF_PEERS='duckdb|flamegraph\.pl|^perf'

# The shell commands in the examples of a page, one a line. C, SQL and makefiles have their own tests.
commands_of() {
	awk '/^\.Sh/ { inside = $2 == "EXAMPLES" }
	inside && /^\.Dl / { print substr($0, 5) }
	/^\.Ed/ { block = 0 }
	block == 1 { block = /^(#include|CREATE|include|cc) / ? 0 : /^\$ / ? 3 : 2 }
	block == 3 && sub(/^\$ /, "") { print }
	block == 2 {
		gsub(/\\e/, "\\")
		loops += /^for / - /^done/
		more = sub(/\\$/, "") || /\|$/ || / do$/ || (quotes += gsub(/"/, "&")) % 2
		printf "%s%s", $0, more ? " " : loops ? "; " : "\n"
	}
	inside && /^\.Bd/ { block = 1 }' "$1"
}

# The launchers, for one small host.
shrink_launchers() {
	mpirun() {
		if [ "$1" = -n ]; then mpi 4 "${@:3}"; else mpi 1 "${@:3}"; fi
	}
	srun() {
		while [ "$1" != trace-gather ]; do shift; done
		mpi 1 "$@"
	}
}

# program FILE SECONDS: runs for three times that.
program() {
	printf '#!/bin/sh\nexec "%s" init +solve %s - finalize\n' "$APPS/steps" \
		"$(printf "'+step %s' sleep=$2 bcast barrier - " 1 2 3)" >"$1"
	chmod +x "$1"
}

# Makes the files that examples name.
make_inputs() {
	program app 1000
	mpi 4 trace-run --trace -o run -- ./app
	program app 1
	cp app app.old
	cp -r run base && cp -r run new
	mkdir hpctoolkit-app-{database,measurements} bt
	hpctoolkit-db hpctoolkit-app-database ordered
	echo '100 5 130 2 140 7' | hpcrun-thread hpctoolkit-app-measurements/app-000000-000-a8c02780-7-0 node=0:7/rank=0/thread=0 /absent/libx.so 10 20
	for archive in 'scorep-run traces' 'app_trace eztrace_log'; do
		# shellcheck disable=SC2086
		printf '%s\n' 'clock 1000 0' 'thread 0 0' 'world 0' '0 1 enter main' '0 5 leave main' | otf2-archive $archive
	done
	echo 'main;solve 12' >py-spy.folded
	echo '0:main() at a.c:1' >padb-stacks.txt
	printf '%s\n' 'Traceback (most recent call last):' '  File "a.py", line 3, in <module>' 'ValueError: x' >slurm-4711.out
	echo '#0  0x1 in main () at a.c:9' >bt/rank0.txt
	printf '0: %s\n' 'Traceback (most recent call last):' '  File "a.py", line 9, in f' 'ValueError: x' >job.out
	{ echo 'BEGIN KOKKOS PROFILING REPORT:' && thresh-report run && echo 'END KOKKOS PROFILING REPORT.'; } >old-report.txt
}

# Exit 1 is a finding; 124 and 141 are a job that was ended and a pipe that was closed.
follow() {
	local command=${1// 4711/ ${JOB:-}} status statuses
	command=$(sed -E 's/seq 10/seq 2/; s/--count 200/--count 5/; s/--count 0 --interval 1s/--count 2/; s|timeout [0-9]+[sm] (.*)\./app|timeout 1s \1'"$APPS"'/hang|' <<<"$command")
	statuses=$(shrink_launchers && eval "{ $command; echo \"\${PIPESTATUS[*]}\" >&5; } 5>&1 >>out 2>err </dev/null") || true
	for status in ${statuses:-none}; do
		[[ $status == @(0|1|124|141) ]] || fail "$command: $statuses" "$(<err)" || return
	done
	echo "$command" >>"$BATS_TEST_TMPDIR/followed"
}

@test "the examples of every page run" {
	plain_build_only 'add nothing to the tests of each tool'
	need_otf2
	mkdir inputs
	(cd inputs && make_inputs)
	for page in "$ROOT"/man/*; do
		mkdir "${page##*/}"
		for file in inputs/*; do
			! grep -qF "$(basename "${file%.data}")" "$page" || cp -r "$file" "${page##*/}"
		done
		commands_of "$page" | sed -E "/stack-grab|$OF_PEERS/d" >commands
		while read -r command; do
			(cd "${page##*/}" && follow "$command")
			[[ $page$command != *.7deadlock-report* ]] || cp inputs/run/* "${page##*/}/run"
		done <commands
	done
	[ "$(wc -l <followed)" -gt 52 ]
}

# follow_all REGEX: the examples that match, of which there must be some.
follow_all() {
	for page in "$ROOT"/man/*; do commands_of "$page"; done | grep -E "$1" >commands
	while read -r command; do
		follow "$command"
	done <commands
}

@test "the examples with DuckDB run" {
	need duckdb
	make-job 2 2 | trace-cat -o run
	trace-export -o run.csv run
	follow_all duckdb
}

@test "the examples with flamegraph.pl run" {
	# Debian has it in libdevel-nytprof-perl.
	PATH+=:/usr/share/perl5/Devel/NYTProf
	need flamegraph.pl
	make-job 2 2 >run
	follow_all 'flamegraph\.pl'
	grep -q solve run.svg
}

@test "the examples with perf run" {
	need perf
	perf record -q -g -e cpu-clock:u -- awk 'BEGIN { while (i++ < 3e6) a[i % 50000] }' 2>/dev/null || skip 'perf may not record here'
	follow_all ^perf
}

@test "and so do those that look at a job that hangs" {
	plain_build_only 'add nothing to the tests of each tool'
	need_ptrace
	start_job 3 trace-run -o run "$APPS/hang"
	is_stuck() { stack-grab -q --job "$JOB" 2>/dev/null | exits 1 deadlock-report 2>/dev/null | grep 'Culprits: ranks \[0-1]'; }
	eventually is_stuck
	while read -r command; do
		: >out
		follow "$command"
		grep -qs Barrier hang.svg out
		rm -f hang.svg
	done < <(for page in "$ROOT"/man/*; do commands_of "$page"; done | grep stack-grab | sort -u)
	[ "$(wc -l <followed)" -gt 6 ]
}

@test "every warning has an entry in the manual" {
	sed -s -n '/^\.Sh TROUBLESHOOTING/,$p; /^\.Sh DIAGNOSTICS/,$p' "$ROOT"/man/* | grep '^\.It' >entries
	perl -0777 -ne 'BEGIN { open my $file, "<", "entries"; local $/; $entries = <$file> }
		while (/^\s+(?:rp_warn\w*)\(((?:[^;"]|"(?:[^"\\]|\\.)*")*);/gm) {
			my $call = $1;
			my @words = join(" ", $call =~ /"((?:[^"\\]|\\.)*)"/g) =~ s/%[-.*\w]*/.../gr =~ /\S+/g;
			next if grep(/[a-z]/, @words) < 3;
			print grep({ index($entries, "@words[$_ .. $_ + 2]") >= 0 } 0 .. $#words - 2) ? "listed\n" : "$ARGV: @words\n";
		}' "$ROOT"/cmd/*.c "$ROOT"/lib/*/*.c >found
	[ "$(grep -cx listed found)" -gt 30 ]
	run -1 grep -vx listed found
}
