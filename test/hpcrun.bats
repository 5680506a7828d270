load common

# thread NAME ID [MODULE OUTER INNER]: a thread's files in m, with stdin as its trace.
thread() {
	mkdir -p m
	hpcrun-thread "m/my-app-$1-a8c02780-7-0" "$2" "${3:-/absent/libx.so}" "${4:-10}" "${5:-20}"
}

@test "a measurement's traces become samples, and its profiles profs" {
	echo '100 5 130 2 140 7 150 8 170 99 200 4' | thread 000000-000 node=0:7/rank=0/thread=0
	try 'trace-cat m'
	framed <<-'EOF' | output_is
		sample  node=?:7/rank=0/thread=0  100  30  ??|libx.so+0x10;??|libx.so+0x20  -
		sample  node=?:7/rank=0/thread=0  130  10  -  -
		sample  node=?:7/rank=0/thread=0  140  10  <unknown entry>;??|libx.so+0x20  -
		sample  node=?:7/rank=0/thread=0  150  20  ??|libx.so+0x10;<gpu copyin>  -
		sample  node=?:7/rank=0/thread=0  170  30  <unknown entry>  -
		sample  node=?:7/rank=0/thread=0  200  0  ??|libx.so+0x10  -
	EOF
	says '/absent/libx.so: cannot be read here'
	says '1 samples have no known call path'
	gzip m/*
	trace-cat -q m/*.hpcrun.gz | output_is
	try 'trace-cat --profile m | cut -sf4-'
	records <<-'EOF' | output_is
		1500000000  ??|libx.so+0x10;??|libx.so+0x20  event=REALTIME
		3000  ??|libx.so+0x10;??|libx.so+0x20  metric=cycles
		250000000  ??|libx.so+0x10  event=REALTIME
	EOF
	try -2 'trace-sort m'
	says 'looks like an HPCToolkit measurement; read it with trace-cat'
}

@test "names come from binaries that exist, position-independent or not" {
	printf '%s\n' 'void leaf(void) {}' 'int main(void) {' 'leaf();' 'return 0; }' >app.c
	for kind in -pie -no-pie; do
		gcc -g -fPIE "$kind" -o app app.c
		leaf=$(nm app | awk '$3 == "leaf" { print $1 }')
		after=$(objdump -d app | awk 'found { print $1; found = 0 } /(call|bl).*<leaf>/ { found = 1 }')
		echo '1 5 2 2' | thread 000000-000 node=0:7/thread=0 "$PWD/app" "${after%:}" "$leaf"
		try 'trace-cat m'
		has "$output" '	main|app.c:3;leaf|app.c:1	'
		says_nothing
	done
	touch -d tomorrow app
	try 'trace-cat m'
	says 'app: changed after the measurement'
}

# 6,000 operations of 7 ns, 10 ns apart, whose second half was written first.
disordered() {
	awk 'BEGIN { for (i = 0; i < 6000; i++) { t = 10 * ((i + 3000) % 6000); print t, 8, t + 7, 2 } }'
}

@test "sign-extended host ids and disordered GPU streams go through the whole pipeline" {
	echo '0 5 60000 2' | thread 000000-000 node=0:18446744072245684096/rank=0/thread=0
	echo '0 4 500 2' | thread 000000-001 node=0:18446744072245684351/rank=0/thread=1
	echo '0 4 60000 2' | thread 000001-000 node=0:2831099776/rank=1/thread=0
	for stream in 0 1 2 3; do
		disordered | thread "000000-50$stream" "node=0:1844674407224568400$stream/rank=0/gpucontext=0/gpustream=$stream"
	done
	try -2 'trace-cat -q m | thresh-report'
	says 'pass the input through trace-sort'
	try 'trace-cat -q m | idtuple-normalize | trace-sort -o run.rp'
	says 'host id'
	says 'disordered'
	trace-sort -c run.rp
	[ "$(cut -sf2 run.rp | cut -d/ -f1 | sort -u)" = node=0:2831099776 ]
	try 'trace-fold run.rp | cut -sf2,4 | cut -d/ -f2-'
	records <<-'EOF' | output_is
		rank=0/thread=0  60000
		rank=0/thread=1  500
		rank=0/gpucontext=0/gpustream=0  42000
		rank=0/gpucontext=0/gpustream=1  42000
		rank=0/gpucontext=0/gpustream=2  42000
		rank=0/gpucontext=0/gpustream=3  42000
		rank=1/thread=0  60000
	EOF
	try 'thresh-report run.rp'
	has "$output" '<gpu copyin>'
}

@test "a killed or damaged measurement never ends well, nor in a crash" {
	echo '1 5 2 4 3 2' | thread 000000-000 node=0:7/rank=0/thread=0
	echo '1 5 2 4 3 2' | thread 000001-000 node=0:7/rank=1/thread=0
	mv m good
	for harm in 'truncate -s -1 m/*1-000*trace' 'truncate -s 32 m/*1-000*trace' 'truncate -s 0 m/*1-000*run' \
		'truncate -s -1 m/*1-000*run' 'rm m/*1-000*run' 'rm m/*1-000*trace'; do
		rm -rf m && cp -r good m && eval "$harm"
		try -2 'trace-cat m'
		says 'incomplete input'
		try 'trace-cat --partial m | grep -c rank=0'
		[ "$output" = 3 ]
	done
	RANDOM=1
	for round in {1..80}; do
		cp good/* m
		file=$(echo m/*0-000-*run)
		printf '%b' "\\x$((RANDOM % 100))" | dd of="$file" bs=1 seek=$((RANDOM % $(wc -c <"$file"))) conv=notrunc status=none
		[ $((round % 2)) = 0 ] && mode=-q || mode=--profile
		reads_or_refuses "$file: " trace-cat "$mode" m
	done
}

@test "older formats are refused with their version" {
	mkdir xml binary m
	printf '<?xml version="1.0"?>\n<!DOCTYPE HPCToolkitExperiment []>\n<HPCToolkitExperiment version="2.2">\n' >xml/experiment.xml
	printf 'HPCPROF-tracedb_\1\0' >binary/trace.db
	printf 'HPCRUN-profile____02.00b%40s' '' >m/app.hpcrun
	for operand in 'xml:XML format, version 2.2' 'xml/experiment.xml:version 2.2' \
		'binary:HPCPROF format, version 1.0' 'm:has version 02.00'; do
		try -2 "trace-cat ${operand%%:*}"
		says "${operand#*:}"
	done
}
