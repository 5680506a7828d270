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

@test "deadlock-report keeps in step with wildcards, near misses and communicators" {
	plain_build_only 'add to the time'
	pair='comm  rank=0-1  -  2  world  comm=0 members=0-1'
	records 'comm  rank=1-60000  -  60000  world  comm=0 members=1-60000' | tee same-tag.rp >own-tag.rp
	repeat 60000 'msg  rank=@/thread=0  -  4  pending_receive  comm=0 peer=any tag=1 wait=all' >>same-tag.rp
	repeat 60000 'msg  rank=@/thread=0  -  4  pending_receive  comm=0 peer=any tag=@ wait=all' >>own-tag.rp
	{ records "$pair" && repeat 60000 'msg  rank=0/thread=0  -  4  pending_receive  comm=0 peer=1 tag=@0 wait=all' \
		'msg  rank=1/thread=0  -  4  pending_send  comm=0 peer=0 tag=@1 wait=all'; } >near-misses.rp
	repeat 60000 'comm  rank=0-1  -  2  c  comm=@ members=0-1' 'past  rank=0  -  1  Bcast  comm=@' 'past  rank=1  -  1  Barrier  comm=@' >comms.rp
	for shape in same-tag:1-60000 own-tag:1-60000 near-misses:0-1 comms:0-1; do
		try -1 "in_step deadlock-report ${shape%:*}.rp"
		has "$output" "Culprits: ranks [${shape#*:}]"
		[ "${#lines[@]}" -lt 50 ]
	done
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

# sets N: records whose rank sets all overlap each other.
sets() {
	awk -v n="$1" 'BEGIN { for (i = 0; i < n; i++) printf "span\trank=%d-%d/thread=0\t%d\t%d\tk%d\t-\n", i, i + n, i * 2000, 900 + i % 7, i % 10 }'
}

@test "20,000 overlapping rank sets are added up in step, and give the sums of their single ranks" {
	sets 20000 >in.rp
	for tool in thresh-report trace-fold 'trace-diff in.rp' 'trace-export --to folded' trace-stat; do
		# shellcheck disable=SC2086
		in_step $tool in.rp >out
	done
	sets 1200 >in.rp
	awk -F'[\t=/-]' '{ for (r = $3; r <= $4; r++) sum["rank=" r "/thread=0\t-\t%d\t" $9] += $8 }
		END { for (key in sum) printf "prof\t" key "\t-\n", sum[key] }' in.rp >single.rp
	same <(trace-fold --ranks in.rp | sed 's/ calls=[0-9]*//') <(trace-fold --ranks single.rp)
	try -2 "sets 20000 | awk -v OFS='\t' '{ \$5 = \"k\" NR } 1' | in_step thresh-report"
	says 'overlap too much'
}

@test "a path of 5,000 frames gives a short report, which says what was cut" {
	printf 'sample\trank=0\t0\t100\t%s\t-\n' "$(seq -s';' -f 'f%g' 5000)" >in.rp
	for tool in thresh-report 'thresh-report --json' 'trace-fold --ranks'; do
		try "$tool in.rp"
		says 'deeper than 256 frames'
		has "$output" f5000
		[ "${#output}" -lt 1000000 ]
	done
}

@test "the report of many paths is that of their reduction, in less memory" {
	awk 'BEGIN { srand(7); for (i = 0; i < 30000; i++) {
		path = "main"; for (depth = 0; depth < 6; depth++) path = path ";f" int(40 * rand() ^ 4)
		printf "prof\trank=%d\t-\t%d\t%s\t-\n", 3 * rand(), 1 + 100 / (rand() + 0.001), path } }' >in.rp
	trace-fold --ranks -o reduced.rp in.rp
	for options in '' '--by avg' --flat '-t 3 --json'; do
		# shellcheck disable=SC2086
		same <(thresh-report $options in.rp | grep -v 'sec lost') <(thresh-report $options reduced.rp | grep -v 'sec lost')
	done
	[ -n "${SANITIZED:-}" ] || [ $((4 * $(peak_kb thresh-report in.rp))) -lt $((3 * $(peak_kb thresh-report -t 0 in.rp))) ]
}

@test "a sample of 60,000 frames is exported as a few slices, with both of its ends" {
	printf 'sample\trank=0\t0\t100\t%s\t-\n' "$(seq -s';' -f 'f%g' 60000)" >in.rp
	try 'in_step trace-export --to chrome in.rp'
	says 'deeper than 256 frames'
	[ "$(grep -c '"ph":"X".*"dur":0.100' <<<"$output")" = 256 ]
	has "$output" '"f1"'
	has "$output" '"f60000"'
	try 'in_step trace-export --to folded in.rp'
	says_nothing
	[ "$output" = "$(seq -s';' -f 'f%g' 60000) 100" ]
}

# keeps_the_top INPUT: of 20,000 nested spans around an MPI call, in which the outermost takes 40 s.
keeps_the_top() {
	in_step trace-cat -o out.rp "$1" 2>err
	has "$(<err)" '18976 spans are nested more than 1024 deep'
	[ "$(wc -c <out.rp)" -lt 8000000 ]
	[ "$(awk -F'\t' '$5 ~ /MPI_Barrier/ { print split($5, frames, ";") }' out.rp)" = 1025 ]
	has "$(thresh-report -q out.rp)" 'TOTAL TIME: 40 seconds'
}

@test "a recursion in Chrome JSON gives records in proportion" {
	need_yajl
	awk 'BEGIN { print "["; for (i = 0; i <= 20000; i++)
		printf "{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%d,\"dur\":%d},\n", i < 20000 ? "f" : "MPI_Barrier", 999 * i, 4e7 - 1998 * i }' >in.json
	keeps_the_top in.json
}

@test "and so does one in OTF2" {
	need_otf2
	awk 'BEGIN { print "clock 1000 0\nthread 0 0\nworld 0"; for (i = 0; i < 20000; i++) print 0, i, "call f"
		print "0 20000 enter MPI_Barrier\n0 20001 leave MPI_Barrier"; for (; i < 40000; i++) print 0, i + 1, "return f" }' | otf2-archive in a
	keeps_the_top in
}

@test "a recursion in gdb's text keeps all frames, and the variables of the inner ones" {
	seq 0 19999 | awk '{ printf "#%d  0x1 in f (n=%d) at a.c:3\n", $1, $1 }' >in.txt
	in_step trace-cat -o out.rp in.txt 2>err
	has "$(<err)" 'only its inner frames keep their variables'
	[ "$(wc -c <out.rp)" -lt 5000000 ]
	[ "$(awk -F'\t' '$1 == "stack" { print split($5, frames, ";") }' out.rp)" = 20000 ]
	grep -q 'name=n val=0 ' out.rp
}

@test "a limits file of 10,000 lines is matched against 50,000 paths in step" {
	repeat 50000 'prof  rank=0  -  1000  main;kernel@;MPI_Send  -' >base.rp
	sed '/kernel\(77\|20000\);/s/1000/9000/' base.rp >new.rp
	seq -f 'ignore kernel%g/MPI_*' 10000 >base.limits
	try -1 'in_step trace-diff --floor 0 base.rp new.rp'
	[ "$(grep ^worse <<<"$output" | grep -o 'main/.*')" = main/kernel20000/MPI_Send ]
}
