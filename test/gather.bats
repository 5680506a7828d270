# shellcheck disable=SC2094,SC2154
load common
load gather

@test "files arrive as trace-cat gives them, whatever the ranks and the fan-out" {
	make_run 7 30000
	gzip run/rank-3.rp
	trace-cat run >expected
	trace-gather 'run/rank-%r.rp*' | cmp - expected
	for shape in '2 1' '5 1' '9 2' '4 16'; do
		mpi "${shape% *}" trace-gather --fanout "${shape#* }" -o all.rp 'run/rank-%r.rp*'
		cmp all.rp expected
	done
	mpi 3 trace-gather -o all.rp.gz run
	zcat all.rp.gz | cmp - expected
}

@test "--each and --sorted give what trace-sort gives, ties between files included" {
	mkdir run
	for seed in 1 2 3 4 5 6 7; do
		random-records "$seed" 3000 >"run/part-$seed.rp"
	done
	make-trace 60000 8 2 >run/part-8.rp
	for by in id time; do
		trace-sort -q --by $by run >expected
		for shape in '1 16' '3 1' '8 2'; do
			mpi "${shape% *}" trace-gather -q --fanout "${shape#* }" --each "trace-sort --by $by" --sorted=$by \
				-o all.rp 'run/*.rp'
			cmp all.rp expected
		done
	done
}

@test "--sorted names an input that is not, and the cure" {
	make_run 3 5
	framed 'span  rank=1  2  1  a  -' 'span  rank=1  1  1  b  -' >run/rank-1.rp
	try -2 "mpi 2 trace-gather --partial --sorted=time 'run/rank-%r.rp'"
	says 'run/rank-1.rp:3: not sorted by time'
	says "--each 'trace-sort --by time'"
	says 'records of rank [1] are missing'
	[ "$(grep -c ^span <<<"$output")" = 11 ]
}

@test "--reduce gives the serial result, and runs at the inner nodes" {
	mkdir run stacks
	make-trace 20000 12 2 | awk -F'[=/]' '/^span/ { print >"run/rank-" $4 ".rp" }'
	make-stacks 600 | split -l 50 -d --additional-suffix=.rp - stacks/
	trace-fold --ranks run >profile
	stack-merge -r stacks >tree
	for shape in '1 16' '4 1' '7 2' '14 3'; do
		gather=(mpi "${shape% *}" trace-gather --fanout "${shape#* }")
		"${gather[@]}" --each trace-fold --reduce 'trace-fold --ranks' 'run/rank-%r.rp' | cmp - profile
		"${gather[@]}" --reduce "echo %r >>ran-${shape% *}; stack-merge -r" stacks | cmp - tree
	done
	[ "$(sort -n ran-7 | xargs)" = '0 1 4' ]
}

@test "the ranks of a host join before hosts do" {
	need_open_mpi 'its choice of transport'
	unshare -ru true 2>/dev/null || skip 'host names cannot be changed here'
	# shellcheck disable=SC2016
	try 'mpi 8 --mca btl self,tcp --mca btl_tcp_if_include lo unshare -ru sh -c '\''hostname h$((OMPI_COMM_WORLD_RANK % 3)) && exec trace-gather -vv --fanout 2 -- true'\'
	diff <(grep -o 'rank . on .*' <<<"$stderr") - <<-'EOF'
		rank 1 on h1 sends to 0 on h0
		rank 2 on h2 sends to 0 on h0
		rank 3 on h0 sends to 0 on h0
		rank 4 on h1 sends to 1 on h1
		rank 5 on h2 sends to 2 on h2
		rank 6 on h0 sends to 0 on h0
		rank 7 on h1 sends to 1 on h1
	EOF
}

@test "ranks that see different directories still give each file once, in order" {
	make_run 5 10
	mkdir -p a/run b/run c
	cp run/rank-[024].rp a/run
	cp run/rank-[123].rp b/run
	for pattern in 'run/rank-%r.rp' run; do
		mpi 1 -wdir c trace-gather "$pattern" : -n 2 -wdir a trace-gather "$pattern" : \
			-n 1 -wdir b trace-gather "$pattern" 2>said | cmp - <(trace-cat run)
		has "$(cat said)" 'several hosts have a file for rank [2]'
	done
}

@test "files come in trace-cat's order however they are named" {
	mkdir r1 r2 '5%' mixed
	for file in r1/{0..11}.a r1/{1,2,7}.b r2/{007,010,1,12}.a 5%/{0,1}x{0,1} mixed/{a,rank-{0..10},z}.rp mixed/rank-3.rp.gz; do
		records "prof  rank=0  -  1  $file  -" >"$file"
	done
	operands=('r?/%r.*' mixed '5%%/%rx%r' r2/12.a)
	trace-cat "${operands[@]}" >expected
	[ "$(grep -c ^prof expected)" = 36 ]
	trace-gather "${operands[@]}" | cmp - expected
	mpi 5 trace-gather --fanout 2 "${operands[@]}" | cmp - expected
	mpi 5 trace-gather --fanout 2 --reduce cat "${operands[@]}" | cmp - expected
}

@test "the root's memory does not follow the number of files" {
	plain_build_only 'take memory of their own'
	make_run 10000 1
	mkdir few && cp run/rank-{0..999}.rp few
	peak() { peak_kb trace-gather -q --partial --reduce 'tail -n 1' "$1"; }
	[ "$(peak run)" -lt $(($(peak few) + 1000)) ]
}

@test "a command runs on each rank, outside the job, and its records get the rank" {
	cat >emit <<-'EOF'
		#!/bin/sh
		printf 'prof\tthread=0\t-\t%s\t%s' "$1" "x$OMPI_COMM_WORLD_RANK$PMIX_RANK"
	EOF
	chmod +x emit
	try 'mpi 3 trace-gather -- ./emit 1%r'
	framed 'prof  rank=0/thread=0  -  10  x  -' 'prof  rank=1/thread=0  -  11  x  -' 'prof  rank=2/thread=0  -  12  x  -' | output_is
	try "mpi 2 trace-gather --each 'trace-fold --ranks' -- ./emit 5"
	has "$output" "$(records 'stat  rank=1  -  5  x')"
}

@test "file names and ranks reach commands as data" {
	# shellcheck disable=SC2016
	name='a b;$(touch hit)`touch hit`'\''"\%r'
	mkdir run
	records 'prof  -  -  1  a  -' >"run/$name-07.rp"
	# shellcheck disable=SC2016
	trace-gather --partial -q --each 'printf %s "$RANKPIPE_FILE" >name-%r; cat' 'run/*-%r.rp' |
		cmp - <(framed 'prof  rank=7  -  1  a  -')
	[ "$(cat name-7)" = "run/$name-07.rp" ]
	[ ! -e hit ]
	try -2 "trace-gather --each 'echo %r' run"
	says 'gives no rank'
}

@test "--each may turn other tools' files into records, and may find nothing" {
	printf '#0  0x1 in wait () at a.c:3\n#1  0x2 in main () at a.c:9\n' | tee bt-0 | gzip >bt-1
	try "trace-gather --each 'trace-cat --rank %r' --reduce 'stack-merge -r' 'bt-%r'"
	has "$output" "$(records 'stack  rank=0-1/thread=0  -  -  main|a.c:9;wait|a.c:3')"
	make_run 2 1
	trace-gather --each 'trace-select --rank 1' run | cmp - <(trace-select --rank 1 run)
	try -2 "trace-gather --each 'cat; exit 1' run"
}

@test "--pipe delivers to a command, whose status counts" {
	make_run 4 10
	try "mpi 4 trace-gather --pipe 'idtuple-normalize | trace-sort | thresh-report' 'run/rank-%r.rp'"
	has "$output" '|-> 1.00e-08 sec 100.0% 0.0% 0.0% 100.0% 0.00e+00 10 step [region]'
	try -1 "trace-gather --pipe 'grep nothing' run"
	try -2 "trace-gather --pipe no-such-tool run"
	says '--pipe: exited with status 127'
	truncate -s -20 run/rank-1.rp
	try -2 "trace-gather --pipe 'wc -l' run"
}

@test "what many ranks say appears once, and -vv keeps what differs" {
	script='echo "tool: warning: same" >&2; [ %r = 2 ] || echo "tool: rank %r at 0x%rf" >&2; [ %r != 3 ] || printf "odd\033[2J" >&2'
	mpi 6 trace-gather --fanout 2 -- sh -c "$script" 2>said
	diff said - <<-'EOF'
		tool: warning: same (ranks [0-5])
		tool: rank 0 at 0x0f (rank [0]; -vv shows similar messages from ranks [1,3-5])
		odd\x1b[2J (rank [3])
	EOF
	mpi 3 trace-gather -vv -- sh -c "$script" 2>&1 | grep ^tool >said
	diff said - <<-'EOF'
		tool: warning: same (ranks [0-2])
		tool: rank 0 at 0x0f (rank [0])
		tool: rank 1 at 0x1f (rank [1])
	EOF
	try 'trace-gather -- sh -c "seq 300000 | tr 0-9 a-j >&2"'
	says 'there are more messages'
	says_lines 1001
}

@test "a terminal shows progress, also through mpirun, and nothing else does" {
	need script
	wait_for() { echo "sh -c '[ %r = 0 ] || until grep -q \"waiting for rank \\[1\\]\" $1; do sleep 0.1; done'"; }
	TERM=xterm script -qefc "${MPIRUN[*]} -n 2 trace-gather --timeout 60 -o all.rp -- $(wait_for screen)" /dev/null >screen </dev/null
	has "$(cat screen)" $'\r\033[Ktrace-gather: 1 of 2 inputs'
	[ "$(tail -c 4 screen)" = $'\r\033[K' ]
	eval "mpi 2 trace-gather --progress --timeout 60 -- $(wait_for log)" 2>log
	try 'trace-gather -- sleep 1.3'
	says_nothing
}

@test "a slow consumer holds the producers up instead of filling memory" {
	plain_build_only 'take memory of their own'
	mkfifo out
	{ sleep 2 && wc -l; } <out >count 3>&- &
	mpi 4 /usr/bin/time -a -o peaks -f %M trace-gather --fanout 2 -o out -- make-trace 700000
	wait $!
	[ "$(cat count)" -gt 2800000 ]
	[ "$(sort -n peaks | tail -n 1)" -lt 50000 ]
}
