# shellcheck disable=SC2016
load common
load gather

# Leaves a child, and a grandchild in a session of its own, and notes them and its gather rank.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cat >linger <<-'EOF'
		#!/bin/sh
		setsid sleep 300 &
		echo $! $$ >>pids
		ps -o ppid= -p $PPID >gather-$1.new && mv gather-$1.new gather-$1
		exec sleep 300
	EOF
	chmod +x linger
}

all_gone() {
	[[ -s pids && $(ps -o state= -p "$(xargs <pids | tr ' ' ,)") != *[A-Yt]* ]]
}

# ranks_arrived LIST: those have spans, and there is no end line.
ranks_arrived() {
	[ "$(grep ^span <<<"$output" | cut -f2 | tr -dc '0-9/\n' | cut -d/ -f1 | uniq | xargs)" = "$1" ]
	lacks "$output" '1 end'
}

@test "missing, cut and bad files are named, and the rest is kept" {
	make_run 7 10
	rm run/rank-[16].rp
	truncate -s -20 run/rank-2.rp
	sed -i '3s/span/sp an/' run/rank-4.rp
	try -2 "mpi 3 trace-gather -o all.rp 'run/rank-%r.rp'"
	says 'there is no file for ranks [1,6]'
	says 'run/rank-2.rp:12: incomplete input'
	says 'run/rank-4.rp:3: '
	says 'records of ranks [2,4] are missing'
	[ ! -e all.rp ]
	output=$(cat all.rp.partial)
	ranks_arrived '0 2 3 5'
	try -2 "trace-gather --partial 'run/rank-%r.rp'"
	try "trace-gather --partial --skip-bad 'run/rank-%r.rp'"
	says 'skipped 1 bad line'
	try -2 'trace-gather run'
	says 'there is no file for ranks [1,6]'
	says 'records of ranks [2,4] are missing'
	try -2 "trace-gather 'run/*'"
	says 'records of run/rank-2.rp, run/rank-4.rp are missing'
	try -2 "trace-gather 'rnu/rank-%r.rp'"
	says 'no file matches'
}

@test "a filter cannot hide that its input was cut" {
	make_run 3 10
	truncate -s -20 run/rank-1.rp
	try -2 "trace-gather --each 'grep ^span' 'run/rank-%r.rp'"
	says 'records of rank [1] are missing'
	ranks_arrived '0 1 2'
}

@test "commands that fail, die in mid-line or hang are named, and leave nothing behind" {
	make_run 6 10
	try -2 'mpi 6 trace-gather --fanout 2 --timeout 3 -- sh -c "case %r in
		1) exit 3 ;;
		2) printf \"span\trank=2\t1\t12\"; kill -KILL \$\$ ;;
		4) ./linger 4 ;;
		*) cat run/rank-%r.rp ;;
	esac"'
	says 'sh: exited with status 3 (rank [1])'
	says 'sh: was killed by signal 9 (rank [2])'
	says 'sh: took longer than --timeout (rank [4])'
	says "records of ranks [1-2,4] are missing; the command ran on $(hostname)"
	ranks_arrived '0 3 5'
	all_gone
	try -2 'trace-gather --partial -- no-such-tool'
	says 'no-such-tool: not found'
}

@test "a filter or a file that hangs costs only its own input" {
	make_run 4 10
	rm run/rank-2.rp
	mkfifo run/rank-2.rp
	try -2 "trace-gather --timeout 1.5 --each '[ %r != 1 ] || ./linger 0; cat' 'run/rank-%r.rp'"
	says '--each on run/rank-1.rp: took longer than --timeout'
	says 'records of ranks [1-2] are missing'
	ranks_arrived '0 3'
	all_gone
}

@test "a file system that hangs for good is left behind" {
	plain_build_only 'must be loaded first'
	make_run 3 10
	cc -shared -fPIC -o stuck.so -x c - <<-'EOF'
		#include <string.h>
		#include <sys/syscall.h>
		#include <unistd.h>
		int open64(const char *path, int flags, int mode)
		{
			while (strstr(path, "rank-1"))
				pause();
			return syscall(SYS_openat, -100, path, flags, mode);
		}
	EOF
	try -2 "LD_PRELOAD=./stuck.so trace-gather --timeout 1 'run/rank-%r.rp'"
	says 'run/rank-1.rp: took longer than --timeout'
	ranks_arrived '0 2'
}

@test "a reducer that fails or hangs costs its subtree, which is named" {
	make_run 7 10
	try -2 "mpi 7 trace-gather --fanout 2 --reduce '[ %r != 4 ] && cat' 'run/rank-%r.rp'"
	says '--reduce: exited with status 1 (ranks [4-6])'
	says 'records of ranks [4-6] are missing'
	ranks_arrived '0 1 2 3'
	try -2 "mpi 7 trace-gather --fanout 2 --timeout 3 --reduce '[ %r != 1 ] || ./linger 1; cat' 'run/rank-%r.rp'"
	says '--reduce: took longer than --timeout (ranks [1-3])'
	ranks_arrived '0 4 5 6'
	all_gone
}

@test "a process that a command leaves behind does not keep the gather waiting" {
	make_run 1 1
	try 'trace-gather -- sh -c "sleep 300 & echo \$! >pids; cat run/*"'
	says 'ended a leftover process'
	all_gone
}

@test "time spent waiting for the consumer is not held against a command" {
	try "mpi 2 trace-gather --timeout 3 --rank-timeout 3 --pipe 'sleep 4; trace-cat | tail -n 1' -- make-trace 200000"
	output_is <<<'#rankpipe 1 end'
}

@test "a consumer that leaves ends the gather quietly, and a full disk loudly" {
	endless='[ %r != 2 ] || ./linger 2; until [ -e gather-2 ]; do sleep 0.05; done; yes "prof	-	-	1	a	-"'
	mpi 4 trace-gather --fanout 2 --pipe 'head -n 2' -- sh -c "$endless" >out 2>err
	records '#rankpipe 1 begin' 'prof  rank=0  -  1  a  -' | diff - out
	[ ! -s err ]
	all_gone
	try -141 'trace-gather -- ./linger 0 | { read -r; eventually test -e gather-0; }'
	says_nothing
	eventually all_gone
	for file in /dev/full no/such/file; do
		try -2 "mpi 3 trace-gather -o $file -- yes 'prof	-	-	1	a	-'"
		says "trace-gather: $file: No s"
	done
}

@test "a gather rank that is killed ends the gather, and no command survives" {
	start_job 3 trace-gather -o all.rp -- ./linger %r
	eventually test -e gather-0 -a -e gather-1 -a -e gather-2
	kill -KILL "$(xargs <gather-1)"
	status=0 && wait "$JOB" || status=$?
	[ "$status" != 0 ]
	[ ! -e all.rp ]
	eventually all_gone
}

@test "a gather rank that freezes costs its subtree, and the rest arrives" {
	make_run 7 10
	start_job 7 trace-gather --fanout 2 --rank-timeout 3 -o all.rp -- sh -c '[ %r != 1 ] || exec ./linger 1; cat run/rank-%r.rp'
	eventually test -e gather-1
	kill -STOP "$(xargs <gather-1)"
	status=0 && wait "$JOB" || status=$?
	[ "$status" = 2 ]
	has "$(cat job.log)" "gather rank [1] on $(hostname) stopped answering"
	has "$(cat job.log)" 'records of ranks [1-3] are missing'
	output=$(grep -v 'rank=[23]' all.rp.partial)
	ranks_arrived '0 4 5 6'
	eventually all_gone
}

@test "a root that freezes, or a rank that never starts, does not hang the others" {
	start_job 2 trace-gather --rank-timeout 2 -- ./linger %r
	eventually test -e gather-0 -a -e gather-1
	kill -STOP "$(xargs <gather-0)"
	status=0 && wait "$JOB" || status=$?
	[ "$status" = 2 ]
	has "$(cat job.log)" 'gather rank 0 stopped answering'
	eventually all_gone
	try -2 'mpi 1 trace-gather --rank-timeout 100ms -- true : -n 1 sleep 100'
	says 'some ranks did not start'
}

@test "ranks that MPI does not join are refused, instead of each giving everything" {
	try -2 'MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=4 trace-gather -- true'
	says 'the launcher started 4 ranks, but MPI joined none'
	try 'SLURM_PROCID=0 SLURM_NTASKS=4 trace-gather -- true'
}
