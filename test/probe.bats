# The probe changes nothing and misses nothing. make check-mpis runs this file with each MPI.
# shellcheck disable=SC2016,SC2034,SC2154
load common
load probe

PROBE=$BUILD/lib/librankpipe-probe.so

# The functions that wait for no other rank, and make no request, communicator, window or file.
LOCAL='^P?MPI_(T|Type|Info|Group|Op|Status|Errhandler|Abi|Aint|Attr|Keyval|Add_error|Remove_error|Error|Get|Pack|Unpack)(_|$)'
LOCAL+='|_(c2f|f2c|f082c|c2f08|toint|fromint|errhandler|keyval|attr|name|port|mem|attach_buffer(_c)?|compare|rank|size|group)$'
LOCAL+='|^P?MPI_(Comm|Win|File|Session)_get_|^P?MPI_(Cart|Graph|Dist_graph)_(coords|get|map|shift|neighbors)|dims?_get$'
LOCAL+='|^P?MPI_(Address|Buffer_attach|Comm_test_inter|Dims_create|Finalized|Grequest_complete|Initialized|Is_thread_main'
LOCAL+='|Pcontrol|Query_thread|Reduce_local|Register_datarep|Session_set_info|Test_cancelled|Topo_test|Win_shared_query|Wtick|Wtime)(_c)?$'

@test "MPI calls have their bytes, world peers and call sites, and none is counted twice" {
	mpi 2 trace-run -o run --trace --gzip -- "$(app calls)"
	mpi 2 trace-run -o profile -- "$(app calls)"
	run -0 calls profile
	output_is <<-'EOF'
		MPI_Allgather calls=1 bytes=24
		MPI_Alltoallv calls=1 bytes=16
		MPI_Comm_free calls=1
		MPI_Comm_split calls=1
		MPI_File_close calls=1
		MPI_File_open calls=1
		MPI_File_write_at_all calls=1 bytes=44
		MPI_Iallreduce calls=1 bytes=28
		MPI_Isend calls=1 bytes=12 sent=12
		MPI_Probe calls=1
		MPI_Put calls=1 bytes=36
		MPI_Recv_init calls=1
		MPI_Recv calls=1 bytes=12
		MPI_Send_init calls=1
		MPI_Sendrecv_replace calls=300 bytes=1200 sent=1200
		MPI_Startall calls=2 bytes=80 sent=40
		MPI_Waitall calls=2
		MPI_Wait calls=2
		MPI_Win_allocate calls=1
		MPI_Win_fence calls=2
		MPI_Win_free calls=1
	EOF
	zcat run/rank-0.rp.gz >zero
	grep -F "MPI_Recv|$(line_of calls.c 'MPI_Recv(')|mpi	peer=1 tag=7 bytes=12" zero
	grep 'MPI_Put|.*peer=1 bytes=36' zero
	[ "$(thresh-report -t 0 --flat run | grep -c '>.*MPI_Wait at calls.c:')" = 2 ]
	same <(calls run) <(calls profile | sed 's/ sent=.*//')
	same <(thresh-report --metric sent run | grep MPI_) <(thresh-report --metric sent profile | grep MPI_)
}

@test "each way to send and receive names both ends of its message alike" {
	mpi 3 trace-run -o run --trace -- "$(app messages)"
	same <(message_ends send run) <(message_ends recv run)
	[ "$(message_ends recv run | uniq | awk '$3 == $4 && $2 == ($1 + 2) % 3' | wc -l)" = $((3 * 134)) ]
	[ "$(cat run/*.rp | grep -E '^span.*MPI_Bcast.*bytes=4 comm=[0-9a-f]{16} seq=1 root=2$' | cut -f6 | uniq -c | wc -l)" = 1 ]
	[ "$(cat run/*.rp | grep -c '^span.*MPI_Barrier.*comm=0 seq=2$')" = 3 ]
}

@test "Fortran through mpif.h, use mpi and mpi_f08" {
	need "${MPICC/mpicc/mpifort}"
	for binding in 0 1 2; do
		mpifort -g -DBINDING="$binding" -o bindings "$ROOT/test/apps/bindings.F90"
		mpi 2 trace-run -o run -- ./bindings
		run awk -F'\t' '/^prof/ { print $5, $6 }' run/rank-1.rp
		printf '%s\n' 'MPI_Bcast|bindings.F90:12|mpi calls=1 bytes=20' 'MPI_Barrier|bindings.F90:1'{3,4}'|mpi calls=1' | output_is
	done
}

@test "MPI that a plugin loads for itself alone is measured" {
	mpicc -g -shared -fPIC -D_GNU_SOURCE -Dmain=plugin -I"$ROOT/include" -o heat.so "$ROOT/test/apps/heat.c"
	cc -o host -x c - -ldl <<-'EOF'
		#include <dlfcn.h>
		int main(int c, char **v) { return ((int (*)(int, char **))dlsym(dlopen("./heat.so", RTLD_NOW), "plugin"))(c, v); }
	EOF
	mpi 2 trace-run -o run -- ./host
	calls run | grep -x 'step;MPI_Allreduce calls=200 bytes=1600'
}

# bats test_tags=same-with-any-mpi
@test "a traced run's times are steered back to the host's clock" {
	"$BUILD/test/unit/ticks"
}

@test "random programs, with calls that fail: equal results and exact counts" {
	check_random 2 1 150 1
}

@test "random programs with threads" {
	check_random 2 2 40 3
}

@test "threads that race for the same handles lose no message" {
	OMPI_MCA_hwloc_base_binding_policy=none mpi 1 trace-run -o run --trace "$(app hazards)" threads 20000
	has "$(trace-stat run)" '120000 whole, 0 only sent, 0 only received'
	grep '^proc.*counted=1' run/rank-0.rp
	run -1 grep misuse run/rank-0.rp
}

@test "random legal programs, also under --strict" {
	check_random 2 3 100 1 legal
}

@test "each function that the library exports is wrapped, or known to be local" {
	# shellcheck disable=SC2046
	exported $(libraries_of "$(app hazards)") | grep MPI_ | grep -vE "$LOCAL" >theirs
	[ "$(wc -l <theirs)" -gt 300 ]
	try 'comm -23 theirs <(exported "$PROBE")'
	[ -z "$output" ]
}

@test "the table agrees with the library's header on each argument" {
	declared_arguments >declared
	mpi-table | sort -u | join - <(cut -d' ' -f1 declared | uniq) | sort >expected
	[ "$(wc -l <expected)" -gt 400 ]
	try 'comm -23 expected declared'
	[ -z "$output" ]
	# No call makes a request or a communicator without the table saying where.
	try "grep -E ' MPI_(Request|Comm|Win|File)\*$' declared | grep -vE '^MPI_Comm_get_parent ' | comm -23 - expected"
	[ -z "$output" ]
}

@test "a deadlock is followed through each way to wait that this MPI has" {
	mapfile -t ways < <("$(app ring)")
	deadlocks "${#ways[@]}" "$(app ring)" "${ways[@]}"
	[[ ${ways[*]} != *session* ]] || deadlocks 2 "$(app ring)" session session
}

@test "a collective write that is waited for beside a receive comes to its end" {
	mpi 2 trace-run -o run "$(app hazards)" file
	has "$(calls run)" 'MPI_File_iwrite_all calls=1 bytes=256'
	deadlock-report run
}

@test "a rank whose callback still communicates in MPI_Finalize is not finalized yet" {
	mpi 2 trace-run -o run --hang-timeout 500ms --kill-on-deadlock "$(app hazards)" callback 1500
	has "$(calls run)" 'MPI_Send calls=1 bytes=4'
	[ "$(grep -h ^proc run/*.rp | grep -c 'exe=.*state=finalized counted=1')" = 2 ]
	# A snapshot after the time-out may have the same counts as the last one.
	same <(count_words sent run | uniq) <(count_words received run | uniq)
}

# bats test_tags=same-with-any-mpi
@test "a thread that is cancelled leaves no lock behind" {
	mpi 1 trace-run -o run --trace "$(app hazards)" cancel
	has "$(calls run)" 'MPI_Barrier calls=1'
}

@test "calls are still counted after an error handler has thrown an exception" {
	cat >throws.cpp <<-'EOF'
		#include <mpi.h>
		static void on_error(MPI_Comm *, int *, ...) { throw 1; }
		int main() {
			MPI_Errhandler handler;
			int word = 0, caught = 0;
			MPI_Init(0, 0);
			MPI_Comm_create_errhandler(on_error, &handler);
			MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
			for (int i = 0; i < 3; i++) {
				try { MPI_Send(&word, 1, MPI_INT, 99, 0, MPI_COMM_WORLD); } catch (int) { caught++; }
				MPI_Barrier(MPI_COMM_WORLD);
			}
			return MPI_Finalize() || caught != 3;
		}
	EOF
	mpicxx -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX -o throws throws.cpp
	mpi 1 trace-run -o run ./throws
	try 'counted_calls run'
	output_is <<<$'0 MPI_Barrier 3\n0 MPI_Send 3'
}

# bats test_tags=same-with-any-mpi
@test "a program that runs out of memory goes on, and the records say what is missing" {
	mpi 1 "$(app hazards)" memory 2000 || skip 'this MPI itself fails without memory'
	try 'mpi 1 trace-run -o run --trace "$(app hazards)" memory 2000'
	says 'no room'
	grep -E '^proc.*dropped=paths' run/rank-0.rp
}

@test "in a small /dev/shm the probe leaves MPI its room, and says that it recorded less" {
	unshare -m true || skip 'this needs a mount namespace'
	# shellcheck disable=SC2016
	run -0 unshare -m sh -c 'mount -t tmpfs -o size=64m shm /dev/shm && exec "$@"' - \
		timeout 120 "${MPIRUN[@]}" -n 2 trace-run -o run "$(app hazards)" window 300000
	has "$output" 'ran out of room'
	grep -E '^proc.*dropped=paths' run/rank-0.rp
}

@test "freed communicators leave nothing behind" {
	plain=$(mpi 1 "$(app hazards)" communicators 10000)
	measured=$(mpi 1 trace-run -o run "$(app hazards)" communicators 10000)
	[ "$measured" -lt $((plain + 200)) ]
}

# bats test_tags=same-with-any-mpi
@test "a program that uses MPI only if it is linked in finds none" {
	cat >optional.c <<-'EOF'
		#include <stdio.h>
		int MPI_Init(int *, char ***) __attribute__((weak));
		int main(void) { return MPI_Init ? MPI_Init(0, 0) : puts("serial") < 0; }
	EOF
	cc -o optional optional.c
	try 'trace-run -o run ./optional'
	output_is <<<serial
}

# bats test_tags=same-with-any-mpi
@test "the calls of an unknown MPI are timed, with one warning and a mark" {
	cat >other.c <<-'EOF'
		int PMPI_Comm_rank(void *comm, int *rank) { return *rank = 0; }
		int MPI_Init(int *argc, char ***argv) { return 0; }
		int MPI_Send(void *data, int count, void *type, int to, int tag, void *comm) { return count + to + tag; }
		int MPI_Finalize(void) { return 0; }
	EOF
	echo 'int main(void) { MPI_Init(0, 0); return MPI_Send(8L, 1, 8L, 2, 4, 8L) + MPI_Finalize(); }' >main.c
	cc -shared -fPIC -o libother.so other.c
	cc -std=gnu89 -w -o main main.c "$PWD/libother.so"
	try -7 'trace-run -o run ./main'
	[ "$(grep -ci 'MPI library' <<<"$stderr")" = 1 ]
	grep '^proc.*unseen=unknown_mpi' run/rank-0.rp
	has "$(calls run)" 'MPI_Send calls=1'
}

# bats test_tags=same-with-any-mpi
@test "traffic is exact, and peers beyond 4,096 are counted together" {
	# A library of MPICH's family that claims a job of 5,000 ranks, and sends nothing.
	{
		echo 'int MPIR_Dup_fn; int MPI_Init() { return 0; } int MPI_Send() { return 0; } int MPI_Finalize() { return 0; }'
		echo 'int PMPI_Group_size(long group, int *size) { *size = 5000; return 0; }'
		echo 'int PMPI_Type_size_x(long type, long *size) { *size = 1; return 0; }'
		sed -nE '/X\((Group_size|Type_size_x),/d; s/^\tX\((\w+),.*/int PMPI_\1() { return 0; }/p' "$ROOT/lib/probe/mpi_abi.h"
	} >wide.c
	cat >main.c <<-'EOF'
		int main(void) {
			int peer;
			MPI_Init(0, 0);
			for (peer = 0; peer < 5000; peer++)
				MPI_Send(0L, peer, 0x4c00010d, peer, 0, 0x44000000);
			return MPI_Finalize();
		}
	EOF
	cc -std=gnu89 -shared -fPIC -o libwide.so wide.c
	cc -std=gnu89 -w -o main main.c "$PWD/libwide.so"
	try 'trace-run -o run ./main'
	says 'no room to record all its peers'
	same <(traffic run) <({ seq 0 4095 | awk '{ print 0, $1, $1, 1 }' && echo "0 other $(((4096 + 4999) * 452)) 904"; } | sort)
	grep -P "^traffic\t.*\t$(((2049 + 4096) * 1024))\t-\tupto=4096 messages=2048$" run/rank-0.rp
	grep "^prof.*MPI_Send.* sent=$((4999 * 2500))" run/rank-0.rp
}

@test "mpi4py: calls are counted, and a deadlock is found" {
	# Debian builds its mpi4py with Open MPI.
	python=${MPI4PY-$(! has_open_mpi || echo /usr/bin/python3)}
	[ -n "$python" ] || skip 'there is no mpi4py for this MPI'
	"$python" -c 'import mpi4py' || skip 'mpi4py is not installed'
	cat >stuck.py <<-'EOF'
		from mpi4py import MPI
		world, data = MPI.COMM_WORLD, bytearray(5)
		world.Bcast(data)
		world.Recv(data, source=1 - world.rank)
	EOF
	deadlocks 2 "$python" stuck.py
	has "$(calls run)" 'MPI_Bcast calls=1 bytes=5'
}
