# shellcheck disable=SC2016,SC2094
load common

@test "padb's trees, byte for byte" {
	need_data padb
	for name in pingping-17 mixed-300; do
		stack-merge "$DATA/padb/$name.rp" | cmp - "$DATA/padb/$name.tree"
		tac "$DATA/padb/$name.rp" | stack-merge -r | stack-merge | cmp - "$DATA/padb/$name.tree"
	done
}

@test "a header appears when the real sets differ, even if their shortened text does not" {
	records 'stack  rank=0,2,4,6,8,10/thread=0  -  -  main|a.c:1;f' 'stack  rank=12/thread=0  -  -  main|a.c:1' 'stack  rank=0/thread=1  -  -  g' >in.rp
	try 'stack-merge in.rp'
	output_is <<-'EOF'
		Stack trace(s) for thread: 1
		  1: -----------------
		  1: Branch 1 of 1, 7 processes, 100% of total [0,2,4,6,8...]
		  1: -----------------
		  1: main() at a.c:1
		  2:  -----------------
		  2:  Branch 1 of 1, 6 processes, 85.7% of total [0,2,4,6,8...]
		  2:  -----------------
		  2:  f() at ?:?
		Stack trace(s) for thread: 2
		  1: -----------------
		  1: Branch 1 of 1, 1 process, 14.3% of total [0]
		  1: -----------------
		  1: g() at ?:?
	EOF
	try 'stack-merge --ranges 0 in.rp'
	has "$output" '[0,2,4,6,8,10,12]'
}

@test "--at finds each thread's deepest span or current sample" {
	records >in.rp <<-'EOF'
		span  rank=0  1000  500  a;b
		span  rank=0  1000  1000  a
		sample  rank=1  1000  -  a;b
		sample  rank=1  1600  -  -
		sample  rank=1  1900  -  c
	EOF
	at() { outline --places none --at "$1" <in.rp | tail -n +2 | xargs; }
	[ "$(at 25%)" = '[0-1] a() b()' ]
	[ "$(at +500ns)" = '[0-1] a() [1] b()' ]
	[ "$(at 1.7us)" = '[0] a() [1] <idle>' ]
	[ "$(at 100%)" = '[0] a() [1] <idle>' ]
	try -2 'stack-merge --at 1s in.rp'
	says 'outside the trace'
}

@test "merging partial results equals merging everything" {
	for seed in 1 2 3 4 5; do
		random-records "$seed" $((seed * 60)) stacks >in.rp
		for part in 0 1 2; do
			awk -v part="$part" 'NR % 7 % 3 == part' in.rp | stack-merge -r >"part$part.rp"
		done
		stack-merge -r part2.rp part0.rp | stack-merge -r - part1.rp | diff <(stack-merge -r in.rp) -
		same <(stack-merge in.rp) <(stack-merge part?.rp)
	done
}

hang() {
	records <<-'EOF'
		proc  rank=0-5  -  -  -  size=9 host=n0 state=running
		proc  rank=6  -  -  -  size=9 host=n1 state=stopped
		proc  rank=7  -  -  -  size=9 host=n1 state=unreadable
		stack  rank=0-2/thread=0  -  -  _start;__libc_start_main;main|a.c:5;MPI_Barrier|m.so+0x1;coll|m.so+0x2;poll_a
		stack  rank=3-5/thread=0  -  -  _start;__libc_start_main;main|a.c:5;ompi_barrier_f;PMPI_Barrier|m.so+0x1;coll|m.so+0x2;poll_b
		stack  rank=6/thread=0  -  -  _start;__libc_start_main;main|a.c:9;PMPI_Barrier|m.so+0x1
		stack  rank=0-6/thread=1  -  -  clone3;start_thread;??|libevent_core.so+0x1;__GI___poll
		stack  rank=2/thread=2  -  -  clone3;start_thread;??|libgomp.so+0x1;??|app+0x2;pthread_mutex_lock
	EOF
}

@test "the tree is tidied, cut where ranks disagree inside MPI, and names who is special" {
	try 'hang | outline'
	output_is <<-'EOF'
		Stack trace(s) for thread: 1
		[0-5]
		main() at a.c:5
		 PMPI_Barrier() at m.so+0x1
		  coll() at m.so+0x2
		[6]
		main() at a.c:9
		 PMPI_Barrier() at m.so+0x1
		Odd group: rank [6] on n1, in PMPI_Barrier from main
		Stack trace(s) for thread: 3
		[2]
		start_thread() at ?:?
		 ??() at libgomp.so+0x1
		  ??() at app+0x2
		   pthread_mutex_lock() at ?:?
		Hidden: 7 idle threads (--full shows all)
		Stopped: rank [6] on n1
		No stack (unreadable): rank [7] on n1
		No stack (missing from the input): rank [8]
	EOF
}

@test "--full, --places and --mpi-frames override the tidying" {
	try 'hang | outline --full'
	for text in _start ompi_barrier_f poll_a __GI___poll; do has "$output" "$text"; done
	try 'hang | outline --mpi-frames all'
	has "$output" poll_b
	try 'hang | outline --places none --mpi-frames none | first -n 5 | xargs'
	[ "$output" = 'Stack trace(s) for thread: 1 [0-6] main() PMPI_Barrier() Stack trace(s) for thread: 3' ]
}

@test "only the last snapshot shows, marked stuck or moving, also after -r" {
	records >in.rp <<-'EOF'
		stack  rank=0  -  -  main|a.c:1;PMPI_Recv;x  snap=1
		stack  rank=0  -  -  main|a.c:1;PMPI_Recv;y  snap=2
		stack  rank=1  -  -  main|a.c:2  snap=1
		stack  rank=1  -  -  main|a.c:3  snap=2
	EOF
	try 'stack-merge -r in.rp | outline | tail -n +2 | xargs'
	[ "$output" = '[0] main() at a.c:1 PMPI_Recv() at ?:? y() at ?:? stuck over 2 samples: [0] [1] main() at a.c:3 moving over 2 samples: [1]' ]
}

@test "--vars merges equal values by rank set, in padb's layout" {
	records >in.rp <<-'EOF'
		stack  rank=0-3  -  -  main|a.c:1
		var  rank=0-3  -  -  main|a.c:1  name=c val=1 type=int scope=param
		var  rank=1  -  -  main|a.c:1  name=v val=a\x20b type=char\x20** scope=param
		var  rank=0,2  -  -  main|a.c:1  name=v val=0x0 type=char\x20** scope=param
	EOF
	for rank in 0 1 2 3; do records "var  rank=$rank  -  -  main|a.c:1  name=rank val=$rank scope=local"; done >>in.rp
	try 'stack-merge --vars in.rp | tail -n +5'
	output_is <<-'EOF'
		  1: main() at a.c:1
		  1:       params
		  1:         int     c = '1' [0-3]
		  1:         char ** v:
		  1:             '0x0' [0,2]
		  1:             'a b' [1]
		  1:       locals
		  1:         rank: more than 3 distinct values
	EOF
}

@test "Graphviz draws --dot, and names stay text" {
	need dot
	try "{ hang; records 'stack  rank=8  -  -  a\"]\\x5cN<b>&lt'; } | stack-merge --dot | dot -Tsvg"
	has "$output" '6:[0&#45;5]'
	has "$output" 'a&quot;]\N&lt;b&gt;&amp;lt()'
	has "$output" 'Stopped: rank [6] on n1'
}

@test "--vars starts with the values that differ, also between two lines of a function" {
	records >in.rp <<-'EOF'
		proc  rank=0-5  -  -  -  size=6
		stack  rank=0  -  -  main|a.c:1;swap|a.c:5
		stack  rank=1-5  -  -  main|a.c:1;swap|a.c:7
		var  rank=0  -  -  main|a.c:1;swap|a.c:5  name=tag val=7 scope=param
		var  rank=1-4  -  -  main|a.c:1;swap|a.c:7  name=tag val=8 scope=param
		var  rank=5  -  -  main|a.c:1;swap|a.c:7  name=tag val=<optimized\x20out> scope=param
		var  rank=0  -  -  main|a.c:1;swap|a.c:5  name=lost val=<optimized\x20out> scope=param
		var  rank=1-5  -  -  main|a.c:1;swap|a.c:7  name=lost val=1 scope=param
		var  rank=0-5  -  -  main|a.c:1  name=argc val=1 scope=param
	EOF
	for rank in 0 1 2 3 4 5; do
		records "var  rank=$rank  -  -  main|a.c:1  name=rank val=$rank scope=local" \
			"var  rank=$rank  -  -  main|a.c:1  name=argv val=0x7ffc${rank}000 scope=param" \
			"var  rank=$rank  -  -  main|a.c:1  name=junk val=$rank scope=local declared=later" \
			"var  rank=$rank  -  -  main|a.c:1  name=buffer val=0x$((rank == 2 ? 0 : 5500000 + rank)) scope=local"
	done >>in.rp
	try 'stack-merge --vars in.rp | sed /^Stack/,\$d'
	output_is <<-'EOF'
		Values that differ between ranks:
		  in swap, called from main:
		    tag = 7 [0]
		    tag = 8 [1-4]
		    tag = <optimized out> [5]
		  in main:
		    buffer = 0x... [0-1,3-5]
		    buffer = 0x0 [2]
		    rank = 0 [0], 1 [1], 2 [2], and 3 more values
	EOF
	lacks "$(stack-merge --vars in.rp)" junk
	has "$(stack-merge --vars --full in.rp)" junk
}

@test "the signal or message that ranks died with closes the report, and survives merging" {
	records >in.rp <<-'EOF'
		stack  rank=0-5  -  -  main
		proc  rank=0-1  -  -  -  state=killed cause=terminated signal=SIGTERM
		proc  rank=2  -  -  -  host=n1 state=killed cause=signal signal=SIGSEGV address=0x8
		proc  rank=3  -  -  -  state=exited cause=exception status=1 error=ValueError:\x20\x1b[0mbad
		proc  rank=4  -  -  -  state=killed cause=signal signal=SIGBUS address=0x10
		proc  rank=5  -  -  -  state=killed cause=signal signal=SIGBUS address=0x20
	EOF
	try 'stack-merge -r in.rp | stack-merge | tail -n 4'
	output_is <<-'EOF'
		Killed by SIGSEGV at address 0x8: rank [2] on n1
		Uncaught exception: rank [3]: ValueError: \x1b[0mbad
		Killed by SIGBUS: ranks [4-5]
		Ended from outside by SIGTERM: ranks [0-1]
	EOF
}

# snapshot NUMBER PATH...: as stack-grab writes it, with a path for each rank and 31 s between snapshots.
snapshot() {
	local rank
	for ((rank = 0; rank < $# - 1; rank++)); do
		records "stack  rank=$rank/thread=0  $((31 * $1))000000000  -  ${*:rank+2:1}  snap=$1"
	done
	for ((rank = 0; rank < $# - 1; rank++)); do records "proc  rank=$rank  -  -  -  state=running snap=$1"; done
}

@test "--follow shows each snapshot once it is whole, and how long ranks have not moved" {
	{
		snapshot 1 'main;MPI_Recv;poll' 'main;a' 'main;a'
		eventually grep -qs '^Snapshot 1' shown >&2
		snapshot 2 'main;MPI_Recv;yield' 'main;MPI_Recv' 'main;b'
		eventually grep -qs '^Snapshot 2' shown >&2
		snapshot 3 'main;MPI_Recv;poll' 'main;MPI_Recv' 'main;a'
	} | stack-merge --follow >shown
	[ "$(grep -c ^Snapshot shown)" = 3 ]
	try "sed -n '/^Snapshot 3/,\$p' shown | grep -E 'mov|Recv|a\(\)'"
	output_is <<-'EOF'
		  2:  PMPI_Recv() at ?:?
		  2:        not moved for 1 min 2 s: [0]
		  2:        not moved for 31.0 s: [1]
		  2:  a() at ?:?
		  2:        moving: [2]
	EOF
	try -2 "records 'stack  rank=0-3  -  -  main' | stack-merge --follow"
	says 'needs a record for each rank'
	try -2 'stack-merge --follow </dev/null'
	says 'no stack'
}

@test "--follow redraws on a terminal, and shortens the tree to fit" {
	deep=$(seq -f 'f%g' -s ';' 40)
	for n in 1 2; do snapshot "$n" "main;a;$deep;$(printf 'x%.0s' {1..90})" "main;b;$deep"; done >in.rp
	script -qec 'stty rows 20 cols 60; stack-merge --follow in.rp' /dev/null </dev/null >screen
	[ "$(grep -c $'\e\\[HSnapshot' screen)" = 2 ]
	sed -n '/Snapshot 2/,$p' screen | sed -E $'s/\e\\[[HJK]|\r//g' >last
	[ "$(wc -l <last)" -lt 20 ]
	[ "$(wc -L <last)" -lt 60 ]
	[ "$(grep -c 'not moved for 31.0 s' last)" = 2 ]
	has "$(cat last)" 'x() at ?:?'
}

@test "--at works on the trace of a run that left snapshots" {
	records 'span  rank=0  0  100  a' 'stack  rank=0  -  -  main;b  snap=2' 'proc  rank=0  -  -  -  snap=2' >in.rp
	try 'outline --at 50% in.rp'
	has "$output" 'a()'
}

@test "deep recursion gives text in proportion, and says what is left out" {
	records "stack  rank=0  -  -  $(seq -f 'f%g' -s ';' 5000)" >in.rp
	try 'outline in.rp | sed -n "66,68p; \$p" | tr -s " "'
	output_is <<-'EOF'
		 f64() at ?:?
		 ... 4872 frames (--full shows all)
		 f4937() at ?:?
		 f5000() at ?:?
	EOF
	stack-merge --full in.rp >full
	[ "$(grep -c 'f[0-9]*()' full)" = 5000 ]
	[ "$(wc -L <full)" -lt 300 ]
}

@test "many snapshots of overlapping rank sets take little memory" {
	plain_build_only 'take memory of their own'
	awk 'BEGIN { for (i = 0; i < 20000; i++) printf "stack\trank=%d-%d\t-\t-\tk%d\tsnap=%d\n", i, i + 20000, (i == 19999), i + 1 }' >in.rp
	[ "$(peak_kb stack-merge in.rp)" -lt 100000 ]
	try 'stack-merge in.rp | grep -o "[a-z]* over.*"'
	output_is <<-'EOF'
		stuck over 20000 samples: [1-19998]
		moving over 20000 samples: [19999-39998]
	EOF
}

@test "Open MPI's MPI_Finalize is named, though it leaves no frame" {
	try "records 'stack  rank=0  -  -  main;ompi_mpi_finalize;usleep' \
		'stack  rank=1  -  -  main;MPI_Finalize|librankpipe-probe.so+0x1;leave_out;ompi_mpi_finalize;usleep' | outline --places none | xargs"
	has "$output" '[0-1] main() PMPI_Finalize() ompi_mpi_finalize() usleep()'
}
