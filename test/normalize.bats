load common

@test "a rank under several host ids ends on one node, with one warning" {
	records >in.rp <<-'EOF'
		prof  node=?:5/rank=1/thread=1  -  1  a  -
		prof  node=?:18446744072245684096/rank=1/thread=0  -  1  a  -
		prof  node=7:-1463867520/rank=2/thread=0  -  1  a  -
		prof  node=?:9/rank=0/thread=2  -  1  a  -
		prof  node=?:8/rank=0/thread=1  -  1  a  -
		prof  rank=0/gpustream=1  -  1  a  -
	EOF
	try 'idtuple-normalize in.rp | cut -sf2'
	output_is <<-'EOF'
		node=1:2831099776/rank=1/thread=1
		node=1:2831099776/rank=1/thread=0
		node=1:2831099776/rank=2/thread=0
		node=0:8/rank=0/thread=2
		node=0:8/rank=0/thread=1
		node=0:8/rank=0/gpustream=1
	EOF
	says_lines 1
	says 'ranks [0-1] had several host ids'
	try 'idtuple-normalize -vv <in.rp'
	says 'node=?:9/rank=0/thread=2 joins its rank on host id 8'
}

@test "proc records outrank threads, join equal hosts and part different ones" {
	records >in.rp <<-'EOF'
		prof  node=?:1/rank=0/thread=0  -  1  a  -
		proc  node=?:6/rank=0  -  -  -  host=a
		proc  node=?:4/rank=1  -  -  -  host=a
		proc  node=?:4/rank=2  -  -  -  host=b
		proc  rank=3  -  -  -  host=c
		stack  rank=0-3/thread=0  -  -  a  -
		stack  node=?:4/rank=0-2/thread=1  -  -  a  -
	EOF
	try 'idtuple-normalize in.rp | cut -sf2'
	output_is <<-'EOF'
		node=0:4/rank=0/thread=0
		node=0:4/rank=0
		node=0:4/rank=1
		node=1:4/rank=2
		node=2/rank=3
		rank=0-3/thread=0
		node=0:4/rank=0-1/thread=1
		node=1:4/rank=2/thread=1
	EOF
}

@test "threads get their numbers, the main one 0" {
	records 'stack  rank=0/thread=?:30' 'stack  rank=0/thread=?:7' 'stack  rank=0/thread=?:20' 'proc  rank=0  -  -  -  pid=20' >in.rp
	try 'idtuple-normalize in.rp | cut -sf2'
	printf '%s\n' rank=0/thread={2:30,1:7,0:20} rank=0 | output_is
}

@test "normalizing is idempotent and blind to order" {
	for seed in {1..60}; do
		random-records "$seed" $((seed % 30 + 3)) hosts >in.rp
		idtuple-normalize -q in.rp >once.rp
		idtuple-normalize once.rp 2>&1 | diff once.rp -
		tac in.rp | idtuple-normalize -q | sort | diff <(sort once.rp) -
		run -1 grep -E '=\?|:-' once.rp
	done
}

@test "memory follows ids, from a file and from a pipe" {
	plain_build_only 'take memory of their own'
	make-trace 800000 >in.rp
	[ "$(peak_kb idtuple-normalize --threads 2 in.rp)" -lt 20000 ]
	[ "$(make-trace 800000 | peak_kb idtuple-normalize --threads 2)" -lt 20000 ]
}
