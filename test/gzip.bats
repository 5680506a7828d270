load common

# The byte at which it starts.
second_block() {
	od -An -tu4 -j16 -N4 "$1" | tr -d ' '
}

@test "the codecs agree with each other" {
	"$BUILD/test/unit/gzip"
}

@test "blocks are gzip of the plain output, whatever the number of threads and the length of lines" {
	{ make-trace 30000 && printf 'prof\trank=0\t-\t1\t%0700000d\t-\n' 0 && make-trace 30000; } >in.rp
	trace-cat in.rp >expected
	trace-cat --threads 1 -o one.rp.gz in.rp
	trace-cat --threads 5 -o five.rp.gz <(cat in.rp)
	cmp one.rp.gz five.rp.gz
	zcat one.rp.gz | cmp - expected
	for threads in 1 4; do
		trace-cat --threads $threads one.rp.gz | cmp - expected
		idtuple-normalize --threads $threads <(cat one.rp.gz) | cmp - <(idtuple-normalize in.rp)
	done
	trace-sort --memory 1M one.rp.gz | cmp - <(trace-sort in.rp)
}

@test "blocks read when joined with other gzip, even in mid-line" {
	make-trace 20000 >in.rp
	trace-cat -o ours.gz in.rp
	{ gzip <in.rp && cat ours.gz && head -c 100 /dev/zero && cat ours.gz && gzip -9 <in.rp; } >all.gz
	trace-cat all.gz | cmp - <(trace-cat in.rp in.rp in.rp in.rp)
	{ printf '# a comment that takes in the begin line: ' | gzip && cat ours.gz; } >joined.gz
	trace-cat joined.gz | cmp - <(zcat joined.gz | trace-cat)
}

@test "a file cut in or between blocks gives the records before the cut, and is trouble" {
	make-trace 20000 | trace-cat -o in.gz
	at=$(second_block in.gz)
	for size in $((at - 1)) "$at" $((at + 10)) $((at + 5000)); do
		head -c "$size" in.gz >cut.gz
		try -2 'trace-cat cut.gz >out'
		says 'incomplete input'
		[ "$(wc -l <out)" -gt 2000 ]
		cmp -n "$(wc -c <out)" out <(zcat in.gz)
	done
}

@test "damage to a block's size, data or checksum is trouble, and later blocks are not written" {
	make-trace 20000 | trace-cat -o in.gz
	at=$(second_block in.gz)
	for place in $((at - 8)) $((at + 16)) $((at + 900)); do
		cp in.gz bad.gz
		printf '\x55\x55' | dd of=bad.gz bs=1 seek="$place" conv=notrunc status=none
		try -2 'trace-select --skip-bad --threads 3 bad.gz >out'
		says 'bad.gz: damaged gzip data'
		[ "$place" -lt "$at" ] || [ "$(wc -l <out)" -gt 2000 ]
		lacks "$(tail -n 1 out)" '1 end'
		cmp -n "$(wc -c <out)" out <(zcat in.gz)
	done
}
