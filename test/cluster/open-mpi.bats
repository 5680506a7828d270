# shellcheck disable=SC2016
load hosts

setup_file() {
	start_hosts
	export ACROSS="${MPIRUN[*]} -H h0:4,h1:4,h2:4,h3:4 --bind-to none"
}

is_ready() {
	[ "$(grep -c ready job.log)" = "$1" ]
}

@test "a job that hangs across four hosts is found with one command" {
	start "$ON" login "exec $ACROSS -n 16 $APPS/hang"
	eventually is_ready 16
	[ "$(on h2 'pgrep -cx hang')" = 4 ]
	try 'on login "$ACROSS --map-by ppr:1:node trace-gather --fanout 2 --reduce \"stack-merge -r\" -- stack-grab | stack-merge"'
	pkill -P "$JOB"
	shows_hang 16
	says_nothing
	eventually no_process hang
}

@test "a deadlock across four hosts gets its verdict through the tree, while it hangs and afterwards" {
	start "$ON" login "exec $ACROSS --map-by node -n 8 trace-run -o stuck $APPS/hang"
	eventually is_ready 8
	gather="$ACROSS --map-by ppr:1:node trace-gather --fanout 2 --reduce 'deadlock-report -r'"
	names_cycle() {
		on login "$gather $1 | deadlock-report" >report 2>said || true
		grep -F "rank [1] on h1: in a receive from rank 0 with tag" report && grep -F 'ranks [2-7]: in call 1 to Barrier' report
	}
	eventually names_cycle '-- stack-grab'
	pkill -P "$JOB"
	eventually no_process hang
	eventually no_process trace-run
	names_cycle "--partial 'stuck/rank-%r.rp'" || fail "$(cat report said)"
}

@test "a run's files on each host's own disk are sorted and reduced where they lie" {
	on login "$ACROSS --map-by node -n 8 trace-run --trace -o run $APPS/heat"
	[ "$(on h1 'ls run' | xargs)" = 'rank-1.rp rank-5.rp' ]
	mkdir run && cp "$CLUSTER"/h?/run/* run
	for ranks in 1 3; do
		gather="$ACROSS --map-by ppr:$ranks:node trace-gather --fanout 2"
		on login "$gather -o all.rp 'run/rank-%r.rp'"
		trace-cat run | cmp - "$CLUSTER/h0/all.rp"
		on login "$gather --each 'trace-sort --by time' --sorted=time -o all.rp.gz 'run/rank-%r.rp'"
		same <(trace-sort --by time run) <(zcat "$CLUSTER/h0/all.rp.gz")
		on login "$gather --reduce 'trace-fold --ranks' --pipe thresh-report run" | cmp - <(thresh-report run)
	done
	try -2 'on login "$ACROSS --map-by ppr:1:node -n 3 trace-gather run/rank-%r.rp"'
	says 'there is no file for ranks [3,7]'
}

@test "a stream past 4 GiB crosses the network whole" {
	make-trace 500000 | grep -v '^#' >"$CLUSTER/block"
	many="for i in \$(seq 110); do cat $CLUSTER/block; done"
	try 'on login "$ACROSS --map-by ppr:1:node trace-gather --fanout 1 --pipe cksum -- sh -c '\''[ %r != 2 ] || $many'\''"'
	[ "${output#* }" -gt $((1 << 32)) ]
	[ "$output" = "$({ echo '#rankpipe 1 begin' && eval "$many" && echo '#rankpipe 1 end'; } | cksum)" ]
}

# mpirun itself waits for the host to come back.
@test "a host that drops off the network is named, and the others' records arrive" {
	printf '%s\n' '[ $1 != 2 ] || ip link set net down' 'printf "prof\t-\t-\t1\ta\n"' >"$CLUSTER/emit"
	start "$ON" login "exec $ACROSS --map-by ppr:1:node trace-gather --rank-timeout 5 -o lost.rp -- sh $CLUSTER/emit %r"
	eventually test -e "$CLUSTER/h0/lost.rp.partial"
	[ "$(grep -o 'rank=.' "$CLUSTER/h0/lost.rp.partial" | xargs)" = 'rank=0 rank=1 rank=3' ]
	eventually grep -F 'gather rank [2] on h2 stopped answering' job.log
	eventually no_process trace-gather
	on h2 'ip link set net up'
}
