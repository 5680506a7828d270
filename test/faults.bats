# What the machine and other users do to a run: deaths, full disks, few descriptors, little memory, links.
load common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir tmp out
	export TMPDIR=$PWD/tmp
}

is_empty() {
	[[ -d $1 && -z $(ls -A "$1") ]]
}

need_root() {
	[ "$(id -u)" = 0 ] || skip 'only root can play another user'
}

# whole_or CAUSE COMMAND: COMMAND writes out/result as expected, or fails for CAUSE and leaves nothing.
whole_or() {
	echo "$2"
	run --separate-stderr eval "$2"
	if [ "$status" = 0 ]; then
		cmp out/result expected
		rm out/result
	else
		[ "$status" = 2 ]
		says "$1"
	fi
	is_empty out
	is_empty tmp
}

@test "a cut of a stream fails every reader" {
	make-job 2 1 >in.rp
	for tool in "${READERS[@]}" 'trace-diff in.rp -'; do
		for n in 0 5 18 100 -17 -16 -2; do
			try -2 "head -c $n in.rp | $tool"
			says 'incomplete input'
		done
	done
}

@test "the death of any stage reaches the last, which leaves no result" {
	make-job 8 200 >in.rp
	# shellcheck disable=SC2016
	stage() { sh -c 'echo $$ >"$1.pid" && exec "$@"' - "$@"; }
	feed() {
		head -n -1 in.rp
		eventually test -s "$victim.pid"
		kill -KILL "$(<"$victim.pid")"
		tail -n 1 in.rp
	}
	for victim in trace-cat idtuple-normalize trace-select trace-align trace-sort trace-fold; do
		rm -f ./*.pid
		run eval 'feed | stage trace-cat | stage idtuple-normalize | stage trace-select --from 1% |
			stage trace-align | stage trace-sort --memory 1M | stage trace-fold -o out/result'
		[ "$status" = "$([ "$victim" = trace-fold ] && echo 137 || echo 2)" ]
		rm -f out/result.partial
		is_empty out
		is_empty tmp
	done
}

@test "no room for the result or in TMPDIR is trouble that leaves nothing, also with -o naming the input" {
	make-job 8 300 >in.rp
	for tool in "${READERS[@]}" 'trace-sort --memory 1M'; do
		cp in.rp out/same
		try -2 "(ulimit -f 0; $tool out/same -o out/same) 2>&1 | cat >&2"
		says 'File too large'
		cmp out/same in.rp
		$tool in.rp >expected
		$tool out/same -o out/same
		cmp out/same expected
		rm out/same
		whole_or 'File too large' "cat in.rp | (ulimit -f 200; $tool -o out/result)"
	done
}

@test "what another thread writes behind comes whole and in order, or its failure is trouble" {
	make-trace 100000 >in.rp
	for name in result result.gz; do
		trace-sort --threads 1 --memory 1M in.rp -o "one-$name"
		trace-sort --threads 3 --memory 1M in.rp -o "three-$name"
		cmp {one,three}-"$name"
		try -2 "(ulimit -f $(($(wc -c <"one-$name") / 4096)); trace-export --threads 3 --to csv in.rp -o out/$name)"
		says_exactly "trace-export: out/$name: File too large"
		is_empty out
	done
}

@test "a full file system for TMPDIR is named" {
	unshare -rm true || skip 'there are no user namespaces'
	make-job 8 300 >in.rp
	for tool in idtuple-normalize 'trace-sort --memory 1M' trace-align 'trace-plot page'; do
		try -2 "cat in.rp | unshare -rm sh -c 'mount -t tmpfs -o size=16k none tmp && $tool -o out/result'"
		says 'No space left on device'
		says TMPDIR
		is_empty out
	done
}

@test "with too few descriptors the result is whole or there is none" {
	plain_build_only 'need descriptors of their own'
	make-job 8 300 >in.rp
	for tool in "${READERS[@]}" 'trace-sort --memory 1M' 'trace-diff in.rp -'; do
		$tool <in.rp >expected
		for limit in 4 5 6; do
			whole_or 'Too many open files' "cat in.rp | (exec 3>&- 4>&- 5>&-; ulimit -n $limit; exec $tool -o out/result)"
		done
	done
}

@test "two billion ranks take no memory" {
	plain_build_only 'reserve far more'
	records >in.rp <<-'EOF'
		proc  rank=0-2000000000  0  10  -  size=2000000001 host=h
		span  rank=0-2000000000/thread=0  0  9  MPI_Barrier||mpi  comm=world seq=1
		stack  rank=0-2000000000/thread=0  -  -  main;MPI_Barrier  -
		comm  rank=0-2000000000  -  2000000001  w  comm=world members=0-2000000000
		coll  rank=1-2000000000  1  1  Barrier  comm=world active=1
	EOF
	ulimit -v 262144 -t 20
	for tool in "${READERS[@]}" 'trace-fold --ranks' stack-merge deadlock-report 'trace-diff in.rp'; do
		# shellcheck disable=SC2086
		exits '[01]' $tool in.rp >result
		[ -s result ]
	done
}

@test "an endless value, frame or nesting is refused at its limit" {
	[ -n "${SANITIZED:-}" ] || ulimit -v 262144
	many=$(printf '%01000d' 0)
	while IFS='|' read -r format start piece joint cause; do
		try -2 "{ printf '$start'; yes '$piece' | tr '\n' '$joint'; } 2>/dev/null | trace-cat --format $format"
		# shellcheck disable=SC2154
		[[ $stderr == *'without yajl'* ]] || says "$cause than the limit"
	done <<-EOF
		chrome|[{"name":"|$many|a|the value is longer
		chrome|[{"args":|${many//0/[}|\n|the JSON is nested deeper
		chrome|[{"args":|${many//0/[}|[|the JSON is nested deeper
		gdb|#0  f (a=1,\n|    b=$many,|\n|the frame is longer
		gdb||[1,0]<stdout>:${many}[1,1]<stdout>:|\n|the line is longer
	EOF
	need_yajl
}

@test "OTF2's scratch directory is private, and goes even after SIGKILL" {
	need_otf2
	{ printf 'clock 1000 0\nthread 0 0\nworld 0\n' && seq 50000 | sed 's/.*/0 & enter a\n0 & leave a/'; } | otf2-archive a traces
	gzip a/traces.otf2
	mkfifo pipe
	trace-cat a >pipe 3>&- &
	exec 8<pipe
	head -n 2 <&8
	[ "$(stat -c %a tmp/*)" = 700 ]
	kill -KILL $!
	eventually is_empty tmp
}

@test "the mapping is private, and another user's link leads nowhere" {
	try "trace-run -o run -- sh -c 'stat -c %a \$RANKPIPE_MAPPING'"
	[ "$output" = 600 ]
	need_root
	echo precious | tee rankpipe-notes >other
	ln -s "$PWD/rankpipe-notes" run/rank-0.map
	ln -sf "$PWD/other" run/rank-0.rp
	chown -h nobody run/*
	trace-run -o run -- true
	[ "$(cat rankpipe-notes other)" = $'precious\nprecious' ]
	ln -s "$PWD/other" run/rank-0.map
	chown nobody other
	trace-cat run | grep ^proc
}

@test "the probe leaves alone another user's file in its mapping's place" {
	need_root
	# shellcheck disable=SC2016
	mpi 1 trace-run -o run -- sh -c 'cp $RANKPIPE_MAPPING before && cp before theirs && chown nobody theirs &&
		RANKPIPE_MAPPING=$PWD/theirs $APPS/messages'
	cmp before theirs
}

@test "the probe is loaded from a path with spaces and colons" {
	mkdir -p 'my tools: 1'/{bin,lib}
	cp "$BUILD/bin/trace-run" my*/bin
	cp "$BUILD/lib/librankpipe-probe.so" my*/lib
	mpi 1 my*/bin/trace-run -o run -- "$APPS/messages"
	grep -q 'MPI_' run/rank-0.rp
}

@test "an OTF2 anchor that counts a billion properties is refused" {
	need_otf2
	printf 'clock 1000 0\nthread 0 0\nworld 0\n0 1 enter a\n' | otf2-archive a traces
	printf '\0\0\0\100\100\100\100' | dd of=a/traces.otf2 bs=1 seek=46 conv=notrunc status=none
	try -2 'trace-cat a'
	says 'counts more properties than it has'
}

@test "a mapping that the program has overwritten with any byte is read without a crash" {
	# shellcheck disable=SC2016
	mpi 2 trace-run -o run -- sh -c '$APPS/messages && cp $RANKPIPE_MAPPING map-$$'
	maps=(map-*)
	for from in 16 150 2500 6000 9000; do
		{ head -c "$from" "${maps[0]}" && tail -c +$((from + 1)) "${maps[0]}" | tr '\1' '\352'; } >damaged
		rm -rf out
		reads_or_refuses damaged trace-cat damaged
		trace-cat --partial out >/dev/null
	done
}
