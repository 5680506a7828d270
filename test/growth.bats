load common

# Each input here takes a second if work is in step with it, and a minute or more if it is quadratic.
# The limit is on processor time, so a busy machine makes no difference.
in_step() (
	ulimit -t 20
	"$@"
)

# repeat N LINE...: the lines as records for each number from 1 to N, which stands for every @.
repeat() {
	records "${@:2}" | awk -v n="$1" '{ lines[NR] = $0 } END {
		for (j = 1; j <= NR; j++) {
			pieces = split(lines[j], piece, "@")
			for (i = 1; i <= n; i++) {
				line = piece[1]
				for (k = 2; k <= pieces; k++) line = line i piece[k]
				print line
			}
		}
	}'
}

@test "deadlock-report pairs the messages of a master with those of 60,000 workers" {
	plain_build_only 'add to the time'
	records 'comm  rank=0-60000  -  60001  world  comm=0 members=0-60000' >world.rp
	repeat 60000 'msg  rank=0/thread=0  -  8  pending_receive  comm=0 peer=@ tag=@ wait=all' \
		'msg  rank=@/thread=0  -  8  pending_send  comm=0 peer=0 tag=@ wait=all' |
		sed '/rank=777\//s/tag=777/tag=5/' >messages.rp
	try -1 'in_step deadlock-report world.rp messages.rp'
	has "$output" 'Culprits: ranks [0,777]'
	has "$output" 'the tags differ'
}

@test "stack-merge finds the latest of 80,000 snapshots" {
	plain_build_only 'add to the time'
	repeat 40000 'stack  rank=@0  -  -  main;late  snap=@1' 'stack  rank=@0  -  -  main;early  snap=@0' >in.rp
	try 'in_step stack-merge in.rp'
	has "$output" late
	lacks "$output" early
}

@test "a metric takes memory only for the paths that have it" {
	plain_build_only 'add to memory'
	repeat 5000 'prof  rank=0  -  @  path@  metric=m@' >in.rp
	[ "$(peak_kb trace-fold --ranks in.rp)" -lt 40000 ]
	try 'trace-fold --ranks in.rp | grep "metric=m77 " | cut -f4,5'
	records '77  -' '77  path77' '77  path77' | output_is
}

@test "a thread and each of its paths take little memory" {
	plain_build_only 'add to memory'
	make-trace 600000 8750 8 >in.rp
	[ "$(peak_kb trace-fold --threads 2 in.rp)" -lt 110000 ]
}
