# shellcheck disable=SC2016,SC2030,SC2031,SC2154
load hosts

setup_file() {
	start_hosts
	export SLURM_CONF=$CLUSTER/slurm.conf
	echo CgroupPlugin=cgroup/v1 >"$CLUSTER/cgroup.conf"
	cat >"$SLURM_CONF" <<-EOF
		ClusterName=test
		SlurmctldHost=h0
		AuthInfo=socket=$TMPDIR/munge
		MpiDefault=pmix
		ProctrackType=proctrack/linuxproc
		SelectType=select/cons_tres
		SlurmdParameters=config_overrides
		StateSaveLocation=$TMPDIR/state
		SlurmdSpoolDir=$TMPDIR/spool
		SlurmctldPidFile=$TMPDIR/slurmctld.pid
		SlurmdPidFile=$TMPDIR/slurmd.pid
		SlurmctldLogFile=$TMPDIR/slurmctld.log
		SlurmdLogFile=$TMPDIR/slurmd.log
		TmpFS=$TMPDIR
		TaskProlog=$CLUSTER/task-prolog
		NodeName=h[0-3] CPUs=8
		PartitionName=all Nodes=ALL Default=YES
	EOF
	recipe librankpipe-autorun | sed '1a [ -n "$SCRATCH" ] || exit 0' >"$CLUSTER/task-prolog"
	chmod +x "$CLUSTER/task-prolog"
	mungekey --create --keyfile "$CLUSTER/key"
	everywhere "munged --force --key-file $CLUSTER/key --socket $TMPDIR/munge --pid-file munged.pid \
		--log-file munged.log --seed-file munged.seed" 3>&-
	on h0 slurmctld 3>&-
	everywhere slurmd 3>&-
	eventually all_idle
}

all_idle() {
	[ "$(on h0 'sinfo -h -o %D,%t')" = 4,idle ]
}

is_ready() {
	[ "$(grep -cs ready "$CLUSTER/h0/ready")" = "$1" ]
}

# submit NODES RANKS_A_NODE: a batch job that hangs, as $ID.
submit() {
	rm -f "$CLUSTER/h0/ready"
	ID=$(on h0 "sbatch --parsable -N $1 --ntasks-per-node $2 -o ready --wrap 'srun $APPS/hang'")
	eventually is_ready $(($1 * $2))
}

teardown() {
	on h0 'scancel --signal KILL --user root; scancel --user root'
	eventually all_idle
}

# grab NODES: the recipe in the manual.
grab() {
	on h0 "srun --jobid $ID --overlap -N $1 --ntasks-per-node=1 \
		trace-gather --reduce 'stack-merge -r' -- stack-grab --job $ID | stack-merge"
}

@test "srun finds a batch job that hangs on a single node" {
	submit 1 8
	try 'grab 1'
	shows_hang 8
}

@test "srun finds a batch job that hangs on four nodes" {
	submit 4 3
	try 'grab 4'
	shows_hang 12
	says_nothing
}

@test "within an allocation, srun needs neither the job nor the nodes" {
	cat >"$CLUSTER/session" <<-EOF
		srun -n 12 $APPS/hang >ready &
		until [ \$(grep -c ready ready) = 12 ]; do sleep 0.1; done
		srun --overlap --ntasks-per-node=1 trace-gather --reduce 'stack-merge -r' -- stack-grab --job \$SLURM_JOB_ID | stack-merge
	EOF
	try 'on h0 "salloc -N 4 --ntasks-per-node 3 sh $CLUSTER/session"'
	shows_hang 12
}

@test "under srun, a gather rank that is killed is named, and the rest arrives" {
	printf '%s\n' '[ $1 != 2 ] || { kill -KILL $(pgrep -x trace-gather) && sleep 300; }; printf "prof\t-\t-\t1\ta\n"' >"$CLUSTER/emit"
	run on h0 "srun -N 4 trace-gather --rank-timeout 5 -o all.rp -- sh $CLUSTER/emit %r"
	[[ $status != 0 && $status != 124 ]]
	has "$output" 'gather rank [2] on h2 stopped answering'
	[ "$(grep -o 'rank=.' "$CLUSTER/h0/all.rp.partial" | xargs)" = 'rank=0 rank=1 rank=3' ]
	eventually no_process trace-gather
	eventually no_process rankpipe-guard
}

@test "a task prolog puts trace-run before each rank, and a deadlock on four nodes is ended" {
	export SCRATCH=$CLUSTER RANKPIPE_RUN_OPTIONS="-o $CLUSTER/%j --hang-timeout 1s --kill-on-deadlock"
	try -124 "on h0 srun -N 4 --ntasks-per-node 2 $APPS/hang"
	[ "$(grep -c '^Verdict: deadlock' <<<"$stderr")" = 1 ]
	says 'Culprits: ranks [0-1]'
	try -1 "$(sed -n 's/.*for the full report, run: //p' <<<"$stderr")"
	lacks "$output" 'No data from'
}

@test "a signal for a step reaches its program once, and so does one for a batch script alone" {
	for how in 'srun:' 'exec:--batch'; do
		rm -f "$CLUSTER/h0/ready"
		ID=$(on h0 "sbatch --parsable -N 1 -n 1 -o ready --wrap '${how%:*} trace-run -o signals $APPS/count-signals'")
		eventually is_ready 1
		on h0 "scancel ${how#*:} --signal USR1 $ID"
		eventually all_idle
		grep -x 'got 1' "$CLUSTER/h0/ready"
	done
}

@test "a crash on another node is told once, and so is a job that is cancelled" {
	export SCRATCH=$CLUSTER
	try "exits '1[34][39]' on h0 'srun -K -N 4 $APPS/deaths segv 2'"
	[ "$(grep -c '^Verdict: crash' <<<"$stderr")" = 1 ]
	says "rank [2] on h2: died of SIGSEGV at address 0x10: write_nowhere"
	submit 2 2
	sleep 3 # Ranks that have only just begun to wait might be healthy.
	on h0 "scancel $ID"
	eventually all_idle
	[ "$(grep -c '^Verdict: deadlock' "$CLUSTER/h0/ready")" = 1 ]
	try "stack-merge $CLUSTER/rankpipe/$ID.0"
	has "$output" "exchange() at $(line_of hang.c MPI_Recv)"
}
