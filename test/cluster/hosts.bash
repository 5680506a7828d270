# shellcheck shell=bash disable=SC2154
# Four hosts, h0 to h3, in namespaces of their own: network, processes, name, shared memory and the
# directory $CLUSTER/local. They reach only each other, over a bridge on a fifth host called login.
# That one sees all processes, since only then can it start commands on the others.

load ../common
export SUBNET=192.0.2 ON=$ROOT/test/cluster/on

on() {
	timeout -k 5 120 "$ON" "$@" </dev/null
}

# start_host NAME OPTION...: the first process of a host reaps orphans, and takes all with it.
start_host() {
	mkdir "$CLUSTER/$1"
	unshare --net --uts --ipc --mount --fork "${@:2}" bash -ec "
		hostname $1
		mount --bind $CLUSTER/$1 $CLUSTER/local
		mount --bind $CLUSTER/hosts /etc/hosts
		mount -t tmpfs shm /dev/shm
		mount -t sysfs sys /sys
		ip link set lo up
		touch $CLUSTER/$1.up
		until [ ! -e $CLUSTER/$1.up ]; do sleep 1; done" </dev/null >"$CLUSTER/$1.log" 2>&1 3>&- &
	eventually test -e "$CLUSTER/$1.up"
	pgrep -P $! >"$CLUSTER/$1.pid"
}

start_hosts() {
	[ "$(id -u)" = 0 ] || fail 'make check-cluster needs root'
	CLUSTER=$(mktemp -d)
	export CLUSTER TMPDIR=$CLUSTER/local
	mkdir "$CLUSTER/local"
	printf '%s\n' '127.0.0.1 localhost' "$SUBNET.1 login" >"$CLUSTER/hosts"
	start_host login
	on login "ip link add net type bridge && ip addr add $SUBNET.1/24 dev net && ip link set net up"
	for n in 0 1 2 3; do
		echo "$SUBNET.1$n h$n" >>"$CLUSTER/hosts"
		start_host "h$n" --pid --mount-proc
		ip link add "to-h$n" netns "$(<"$CLUSTER/login.pid")" type veth peer name net netns "$(<"$CLUSTER/h$n.pid")"
		on login "ip link set to-h$n master net up"
		on "h$n" "ip addr add $SUBNET.1$n/24 dev net && ip link set net up"
	done
	export OMPI_MCA_plm_rsh_agent=$ON OMPI_MCA_btl=self,vader,tcp OMPI_MCA_pml=ob1 \
		OMPI_MCA_oob_tcp_if_include=$SUBNET.0/24 OMPI_MCA_btl_tcp_if_include=$SUBNET.0/24 \
		OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_mpi_yield_when_idle=1
}

teardown_file() {
	[ -n "${CLUSTER:-}" ] || return 0
	cat "$CLUSTER"/*.pid | xargs kill -KILL
	rm -rf "$CLUSTER"
}

# everywhere COMMAND
everywhere() {
	for n in 0 1 2 3; do
		on "h$n" "$1" || return
	done
}

# no_process NAME: on any host.
no_process() {
	everywhere "pgrep -x $1 -r D,R,S,T; [ \$? = 1 ]"
}

# The stack tree of test/apps/hang on RANKS ranks is in $output.
shows_hang() {
	has "$output" ' 2 processes, '
	has "$output" "of total [2-$(($1 - 1))]"
	has "$output" "exchange() at $(line_of hang.c MPI_Recv)"
	has "$output" 'Odd group: ranks [0-1] on h0'
}
