#!/usr/bin/env bash
# seeds.sh [text]: fills the current directory with first inputs, a directory for each kind. Where an input
# is several files, KIND.files names them. With `text`, leaves out the binary formats.
set -eu
# shellcheck source=test/env.sh
. "$(dirname "$0")/../env.sh"

# seed KIND [LINE...]: the lines, in which \t is a tab, or else stdin.
seed() {
	mkdir -p "$1"
	if [ $# -gt 1 ]; then printf '%b\n' "${@:2}"; else cat; fi >"$1/$((++count))-$BASHPID"
}

# seed_files KIND FILE...: files in ./made, joined as tool.c parts them.
seed_files() {
	echo "${@:2}" >"$1.files"
	for file in "${@:2}"; do
		[ "$file" = "$2" ] || printf '<next file>'
		perl -0777 -pe 's/\0{4096}/<0>/g' "made/$file"
	done | seed "$1"
}

count=0
mkdir -p made
printf 'node=?:-7/rank=0-16,20/core=1/thread=0:41/gpudevice=0/gpucontext=1/gpustream=2' | seed id
printf '0-16,20,2147483647 3,5-2000000000' | seed rankset
for word in 'a\x3bb|a.c:3|mpi;??|libx.so+0x1f' __halo_MOD_swap 1.5e-3 2.5ms -9223372036854775808; do
	printf %s "$word" | seed words
done
printf 'OMPI_COMM_WORLD_RANK=1\0PMI_SIZE=2\0SLURM_PROCID=1\0SLURM_JOB_ID=7\0' | seed words
seed limits '# Shared.' 'ignore checkpoint' '25% halo/MPI_*' '2% floor=0.1% /step/relax' '5% metric=bytes a*a' '3% -'

for mode in mixed hosts costs stacks repeats; do
	random-records 1 12 "$mode" | seed records
done
for n in 1 2 3; do
	random-hang "$n" | tail -n +2 | seed records
done
skewed-job 1 2 2 rat 100 10 | seed records
make-job 2 1 | tee made/job.rp | gzip | seed records
trace-fold --ranks made/job.rp | seed records
seed records 'stack\trank=0-3/thread=0\t-\t-\tmain|a.c:1;f\t-' 'var\trank=0/thread=0\t-\t-\tmain|a.c:1\tname=x val=1 type=int scope=local' \
	'sample\trank=1/thread=0\t5\t-\ta;b\t-' 'sample\trank=1/thread=0\t9\t2\ta\t-' 'peak\trank=1\t-\t2048\ta\tspace=Host'

trace-export --to chrome made/job.rp | seed chrome
seed chrome '[{"ph":"M","name":"thread_name","pid":1,"tid":2,"args":{"name":"t"}},{"ph":"B","name":"a","pid":1,"tid":2,"ts":1.5},' \
	'{"ph":"b","id":"0x1","cat":"c","name":"b","pid":1,"tid":2,"ts":2},{"ph":"e","id":"0x1","cat":"c","name":"b","pid":1,"tid":2,"ts":3},' \
	'{"ph":"i","name":"c","pid":1,"tid":2,"ts":3},{"ph":"C","name":"d","pid":1,"ts":3,"args":{"v":1}},{"ph":"E","pid":1,"tid":2,"ts":"4e1"},'
trace-export --to csv made/job.rp | seed csv
seed folded 'main (a.py:3);f(int, char) 12' '[unknown];step [region]\t3'
seed eu-stack '[1,0]<stdout>:PID 7 - process' '[1,0]<stdout>:TID 7:' '[1,0]<stdout>:#0  0x00007f0000000aaa f - /lib/x.so' \
	'[1,0]<stdout>:    /src/a.c:3:1' '[1,0]<stdout>:#1  0x0000000000000bbb - 1 main'
seed gdb 'Attaching to process 41' '[New LWP 42]' 'Thread 1 (Thread 0x7f00 (LWP 41) "app"):' \
	'(gdb) #0  0x00007f0000001135 in \e[33mPMPI_Recv\e[m () from /lib/libmpi.so.40' \
	'#1  ns::f<void (int)>::operator() (this=0x1, s=s@entry=0x2 "a, b")' '    at ../src/a.cpp:4' '        n = {a = 1}' \
	'#2  <signal handler called>' '#3  0x0000550000002abc in ?? ()'
seed gdb 'STACK TRACE FOR PROC [[7,1],0] (n1, PID 9)' '\tThread 1 (LWP 9):' '\t#0  main () at a.c:3'
seed gdb 'n1.org 0: Thread 2.1 (LWP 9):' 'n1.org 0: #1  f (a=1, --Type <RET> for more, q to quit, c to continue without paging--' \
	'n1.org 0:     b=2) at a.c:3' 'n1.org 0: (More stack frames follow...)' '<stdout rank="1">#0  g ()&#010;</stdout>' \
	'[Switching to thread 2 (LWP 4)]' '#0  f ()' 'Program received signal SIGSEGV, x' '(gdb) up' '#1  g ()'
seed log 'forrtl: error (78): process killed (SIGTERM)' 'Image  PC  Routine  Line  Source' 'a  0000000000401020  f  8  a.F90' \
	'Program received signal SIGFPE: x' '#0  0x4010b1 in f' '\tat a.F90:4' '#0  0x4010b1 in f' '#1  0x4010c1 in ???' \
	'=== If' ' 0: ./a(+0x10) [0x401010]' '    f(int) at a.cpp:12' ' (inlined by) g at a.cpp:3'
seed log '[n:1] *** Process received signal ***' '[n:1] Signal: Aborted (6)' '[n:1] [n:2] [ 0] ./a(f+0x1)[0x10]' '[ 0] ./a(+0x1)[0x20]' \
	'[n:3:0:3] Caught signal 11 (x at address (nil))' ' 0 0x0000000000401020 f()  a.c:12' '[0]PETSC ERROR: -- Error Message --' \
	'[0]PETSC ERROR: #1 f() at a.c:4' 'Abort(3) on node 1 (rank 0 in comm 0): x' '/a(f+0x1) [0x401010]'
seed log '2026-01-02T03:04:05.1Z 0: Traceback (most recent call last):' '0:   File "a.py", line 9, in f' '0: ValueError: x' \
	'0: During handling of the above exception, x' 'Current thread 0x1 (most recent call first):' '  File "a.py", line 2 in f' \
	'Process 7: python' 'Thread 7 (idle)' '    f (a.py:4)' '* thread #1, stop reason = signal SIGSEGV' '  * frame #0: 0x10 a\x60f(n=1) at a.c:3:1'
seed padb '1:main() at a.c:1' '0:ThreadID: 2' '0:main() at a.c:1' '0:f() at ?:?'
seed padb-queue 'out: c:0 rank:1' 'out: c:0 size:2' 'out: c:0 str:1 name' w 'out: c:0 id:0' 'out: c:0 rt:0' 'out: c:0 rt:1' \
	'col: id:0 count:1 active:1' 'Msg: start:1' 'Msg: op_type:1' 'Msg: desired_local_rank:0' 'Msg: desired_tag:7' 'Msg: done:1' 'done'
seed padb-queue "0:comm0: name: 'w'" "0:comm0: rank: '0'" "0:comm0: size: '2'" "0:comm0: id: '0'" '0:comm0: Rank: local 0 global 0' \
	'0:comm0: Rank: local 1 global 1' "0:comm0: Collective 'Bcast': call count 2, not active" '0:msg0: Operation 1 (pending_receive) status 0 (pending)' \
	'0:msg0: Rank local 1 global 1' '0:msg0: Size desired 4' '0:msg0: tag_wild 0' '0:msg0: Tag desired 7'
seed perf 'my app 41/43 [002] 7.000001:     250000 task-clock:u: ' '\t            12e2 f(int)+0x1a (/opt/lib.so)' \
	'\t            1228 g+0x2a (inlined)' '\t    7f157caf3217 [unknown] ([unknown])' '' \
	'app 41 7.000004: PERF_RECORD_EXIT(41:41):(1:1)' 'app 41 7.000005: 9 cycles: 1a main+0x1 (/app)'
seed space-time-stack 'BEGIN KOKKOS PROFILING REPORT:' 'TOTAL TIME: 12 seconds' 'TOP-DOWN TIME TREE:' \
	'|-> 8.00e+00 sec 80.0% 50.0% 25.0% 50.0% 1.00e+00 2 solve [region]' '    |-> 4.00e+00 sec 40.0% 100.0% 50.0% ------ 8 init [for]' \
	'BOTTOM-UP TIME TREE:' '|-> 1.20e+01 sec 40.0% 100.0% 0.0% ------ 8 init [for]' 'KOKKOS HOST SPACE:' \
	'MAX MEMORY ALLOCATED: 2.0 kB' 'MPI RANK WITH MAX MEMORY: 1' 'ALLOCATIONS AT TIME OF HIGH WATER MARK:' '  50.0% solve/x' \
	'END KOKKOS PROFILING REPORT.'
mkdir -p text && cp {chrome,csv,eu-stack,folded,gdb,log,padb,padb-queue,perf,space-time-stack}/* text
[ "${1:-}" != text ] || exit 0

if (cd made && ulimit -Sc unlimited && { PMI_RANK=1 sh -c 'kill -SEGV $$' || mv core* in; }) 2>/dev/null; then
	seed_files core in
fi

hpctoolkit-db made
seed_files hpctoolkit meta.db profile.db trace.db
stem=app-000000-000-a8c02780-7-0
echo '100 5 130 2 140 7 150 8 200 4' | hpcrun-thread "made/$stem" node=0:7/rank=0/thread=0 /absent/libx.so 10 20
seed_files hpcrun "$stem".{hpcrun,hpctrace}

if printf '%s\n' 'clock 1000 0' 'thread 0 0' 'thread 1 1' 'world 0 1' 'comm 8 1 0' '0 1 call main' '0 2 enter MPI_Send' '0 3 send 0 8 3 64' \
	'0 4 leave MPI_Send' '0 5 return main' '1 1 post' '1 2 enter MPI_Wait' '1 3 irecv 1 8 3 64' '1 4 collective 0 8 0 4' '1 5 leave MPI_Wait' |
	otf2-archive made a; then
	seed_files otf2 a.otf2 a.def a/{0,1}.{def,evt}
fi

# shellcheck disable=SC2016
mpi 2 trace-run -o made/run --trace -- sh -c '"$0" && cp "$RANKPIPE_MAPPING" made/$$ && mv made/$$ made/rank-0.map' "$BUILD/test/apps/messages" >/dev/null
head -n 5 made/run/rank-0.rp >made/rank-0.rp
seed_files mapping rank-0.rp rank-0.map
rm -r made
