# shellcheck shell=bash disable=SC2154
# Loaded by every bats file. Each test runs in an empty directory of its own.

bats_require_minimum_version 1.5.0
# shellcheck source=test/env.sh
. "$(dirname "${BASH_SOURCE[0]}")/env.sh"
DATA=${RANKPIPE_TEST_DATA:-$ROOT/../shared/data}
export APPS=$BUILD/test/apps

# Any stage fails its pipeline. So a stage must read all of its input, or the one before it may die of
# SIGPIPE: use grep without -q, and `first` for head.
set -o pipefail

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# need_data PATH: skips unless the collection of real inputs has PATH.
need_data() {
	[ -d "$DATA" ] || skip 'the collection of real inputs is absent; set RANKPIPE_TEST_DATA'
	[ -e "$DATA/$1" ] || skip "the collection of real inputs lacks $1"
}

need() {
	command -v "$1" >/dev/null || skip "$1 is not installed"
}

plain_build_only() {
	[ -z "${SANITIZED:-}" ] || skip "not under sanitizers, which $1"
}

# Each way in which a tool reads records. All take any trace.
# shellcheck disable=SC2034
READERS=(trace-cat idtuple-normalize trace-sort trace-fold 'trace-select --from 1%' trace-align trace-stat
	thresh-report 'stack-merge --at 50%' 'trace-export --to chrome' 'trace-export --to csv' 'trace-plot page')

# Prints its arguments, or stdin, as records: runs of two or more spaces become tabs.
records() {
	if [ $# -gt 0 ]; then printf '%s\n' "$@"; else cat; fi | sed -E 's/  +/\t/g'
}

framed() {
	echo '#rankpipe 1 begin'
	records "$@"
	echo '#rankpipe 1 end'
}

# Compares $output with stdin.
output_is() {
	diff -u - <(printf '%s\n' "$output")
}

# fail LINE...: for `CHECK || fail`. A failure in the middle of `|| { a && b; }` would not end the test.
fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# exits PATTERN COMMAND...: runs it, and succeeds if its status matches, as in `exits '[01]' deadlock-report`.
exits() {
	local got=0
	"${@:2}" || got=$?
	# shellcheck disable=SC2053
	[[ $got == $1 ]] || fail "status $got instead of $1: ${*:2}"
}

# same FILE FILE: they are equal and not empty, as two commands that failed in <(...) would leave them.
same() {
	local copy result=0
	copy=$(mktemp "$BATS_RUN_TMPDIR/same.XXXXXX")
	cat "$1" >"$copy"
	{ [ -s "$copy" ] || fail 'there is nothing to compare'; } && diff -au "$copy" "$2" | first -n 50 || result=1
	rm "$copy"
	return $result
}

# Like head, but reads its input to the end.
first() {
	head "$@" && cat >/dev/null
}

# reads_or_refuses REGEX COMMAND...: it succeeds, or exits 2 with such a message. Its output goes to `out`.
reads_or_refuses() {
	local got=0
	"${@:2}" >out 2>err || got=$?
	[[ $got = 0 || ($got = 2 && $(<err) =~ $1) ]] || fail "status $got: ${*:2}" "$(<err)"
}

has() {
	[[ -n $2 && $1 == *"$2"* ]] || fail "no \"$2\" in:" "$1"
}

lacks() {
	[[ $1 != *"$2"* ]] || fail "\"$2\" in:" "$1"
}

# Runs a shell pipeline with `run`, keeping stderr apart: try [-STATUS] 'PIPELINE'.
try() {
	local expected=-0
	[ $# = 1 ] || { expected=$1 && shift; }
	run --separate-stderr eval "$1"
	[ "-$status" = "$expected" ] || fail "status $status:" "$stderr"
}

says() {
	has "$stderr" "$1"
}

says_exactly() {
	[ "$stderr" = "$1" ] || fail "$stderr"
}

says_lines() {
	[[ -n $stderr && $(wc -l <<<"$stderr") = "$1" ]] || fail "$stderr"
}

says_nothing() {
	says_exactly ''
}

# The peak resident kilobytes of a command.
peak_kb() {
	/usr/bin/time -o peak.txt -f %M "$@" >/dev/null && cat peak.txt
}

# Retries a command for up to a minute.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		[ "$SECONDS" -lt "$deadline" ] || { echo "never true: $*" && return 1; }
		sleep 0.05
	done
}

# A tree without its rules and margins.
outline() {
	stack-merge "$@" | sed -E '/-----/d; s/^ *[0-9]+: //; s/Branch.*total //'
}

# start COMMAND...: runs it in the background as $JOB, to be ended with the test.
start() {
	"$@" </dev/null >>job.log 2>&1 3>&- &
	JOB=$!
	STARTED+=("$JOB")
}

# start_job RANKS COMMAND...
start_job() {
	start "${MPIRUN[@]}" -n "$@"
}

descendants() {
	local child
	for child in $(pgrep -P "$1"); do
		descendants "$child"
		echo "$child"
	done
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		descendants "$pid" | xargs -r kill -KILL 2>/dev/null || true
		kill "$pid" 2>/dev/null || true
		kill -CONT "$pid" 2>/dev/null || true
		# mpirun may hang for good when its ranks are killed in MPI_Finalize.
		timeout 10 tail -s 0.02 --pid="$pid" -f /dev/null || kill -KILL "$pid" || true
		wait "$pid" || true
	done
}

# Of processes that are not our children.
need_ptrace() {
	local scope
	scope=$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0)
	[ "$scope" = 0 ] || [ "$scope$(id -u)" = 10 ] || skip "kernel.yama.ptrace_scope is $scope"
}

# Also turns them on.
need_cores() {
	if [[ $(</proc/sys/kernel/core_pattern) != core* ]] || ! ulimit -Sc unlimited 2>/dev/null; then
		skip 'this system writes no core files to the working directory'
	fi
}

need_yajl() {
	[[ $(trace-cat 2>&1 <<<'[') != *'without yajl'* ]] || skip 'built without yajl'
}

need_otf2() {
	[[ $(otf2-archive 2>&1) != *without* ]] || skip 'built without OTF2'
}

need_open_mpi() {
	has_open_mpi || skip "this needs Open MPI, for $1"
}

need_lammps() {
	need_open_mpi "Debian's LAMMPS"
	has_lammps || skip 'lammps and lammps-examples are not installed'
}

# recipe TEXT: the script in the manual's guide for a centre that has TEXT, for this build.
recipe() {
	sed -n '/^#!\/bin\/sh/,/^\.Ed/p' "$ROOT/man/rankpipe.7" | awk -v text="$1" -v RS='.Ed\n' 'index($0, text)' | sed "s,/opt/rankpipe,$BUILD,"
}

# line_of FILE TEXT: "FILE:LINE" for the first line of a test program that has TEXT.
line_of() {
	echo "$1:$(grep -nF -m1 "$2" "$ROOT/test/apps/$1" | cut -d: -f1 || echo 'no such line')"
}

# The calls and bytes of each path of a run, over all threads, without places and types.
calls() {
	trace-fold --ranks --places none "$@" | awk -F'\t' '$1 == "stat" && $5 != "-" && /tree=down/ {
		gsub(/\|[^;]*/, "", $5); gsub(/(max|maxrank|min|selfmax|selfrank|tree)=[^ ]* ?/, "", $6); sub(/ $/, "", $6); print $5, $6 }'
}
