load common

SPAN='span  rank=0/thread=0  0  5  a  -'

@test "every tool has help with an example, a version, and a page that names each option" {
	for tool in "$BUILD"/bin/*; do
		name=${tool##*/}
		try "$name --version"
		has "$output" "$name (rankpipe) "
		try -2 "$name --no-such-option"
		says "$name: unknown option --no-such-option"
		try "$name --help"
		has "$output" example:
		options=$(sed -nE 's/^ +(-., )?--([a-z0-9-]+).*/\2/p' <<<"$output")
		has "$options" version
		for option in $options; do
			[[ $option =~ ^(quiet|verbose|help|version|output|skip-bad|partial|threads)$ ]] ||
				grep -qE -- "Fl -$option( |\$)" "$ROOT/man/$name.1" || fail "$name.1 lacks --$option"
		done
	done
}

@test "a bad line is named with its place and cause by every reader" {
	while IFS=: read -r line cause; do
		framed "$SPAN" "$line" >in.rp
		for tool in "${READERS[@]}"; do
			try -2 "$tool in.rp"
			says "${tool%% *}: in.rp:3: "
			says "$cause"
			lacks "$output" '1 end'
		done
	done <<-'EOF'
		span rank=0 1 2 a -:separated by tabs, not spaces
		span  rank=0  1  2  a:5 columns instead of 6
		span  rank=0  1  2  a  -  x:7 columns
		span  rank=0  1.5  2  a  -:the time '1.5' is not an integer
		span  rank=0  9223372036854775808  2  a  -:out of range
		span  rank=0  1  99999999999999999999  a  -:out of range
		span  rank=0  1  -2  a  -:cannot be negative
		span  rank=2147483648  1  2  a  -:from 0 to 2147483647
		span  thread=0/rank=1  1  2  a  -:in the order node, rank
		span  rank=0  1  2  a\b  -:backslash
	EOF
}

@test "line numbers and output are the same on any number of threads" {
	make-trace 40000 >in.rp
	sed '33333s/span/sp an/' in.rp >bad.rp
	for tool in "${READERS[@]}"; do
		try -2 "$tool --threads 4 bad.rp >out"
		says 'bad.rp:33333:'
		same <($tool --threads 1 <in.rp) <(gzip -1 <in.rp | $tool --threads 5)
	done
}

@test "property: the parser's fast path for repeated lines agrees with the general one, which CRLF takes" {
	mkdir lf crlf
	for seed in 1 2 3; do
		random-records "$seed" 8000 repeats >lf/in.rp
		sed 's/$/\r/' lf/in.rp >crlf/in.rp
		for tool in trace-cat idtuple-normalize trace-sort trace-stat trace-fold 'trace-fold --ranks' \
			'trace-fold --metric flops' 'trace-fold --metric bytes' thresh-report; do
			for way in lf crlf; do
				(cd "$way" && $tool --skip-bad in.rp >out 2>&1)
			done
			cmp lf/out crlf/out
		done
	done
}

@test "an option must be spelt out" {
	for words in '--thread 1' --thread=1 --mer; do
		try -2 "trace-sort $words /dev/null"
		says "unknown option ${words%[ =]1}; did you mean --"
	done
	framed "$SPAN" | trace-sort --threads 1 --by=id --merge --output=--by --output --by
	[ -s ./--by ]
}

@test "--skip-bad counts bad lines once and goes on" {
	framed bad "$SPAN" worse >in.rp
	for tool in "${READERS[@]}"; do
		try "$tool --skip-bad in.rp"
		says_exactly "${tool%% *}: warning: skipped 2 bad lines; the first: in.rp:2: not a record: columns are separated by tabs"
	done
}

@test "input as people save and type it gives the clean result" {
	framed "$SPAN" 'future  rank=1  -  -  é x  k=v' >clean.rp
	{ printf '\357\273\277' && sed 's/$/ \r/; 2s/^/\r\n# note\n \n/' clean.rp; } >windows.rp
	printf 'span\trank=0/thread=0\t0\t5\ta\nfuture\trank=1\t-\t-\té x\tk=v' >typed.rp
	{ head -n 2 clean.rp | gzip && tail -n 2 clean.rp | gzip; } >members
	sed 's/$/ /' clean.rp >spaces.rp
	for file in windows.rp typed.rp spaces.rp members; do
		trace-cat "$file" | cmp - clean.rp
		trace-sort <"$file" | cmp - clean.rp
	done
}

@test "no cut of a stream or a gzip file that loses a record ends well" {
	framed "$SPAN" "$SPAN" >in.rp
	gzip -k in.rp
	for file in in.rp in.rp.gz; do
		for ((n = 0; n < $(wc -c <"$file") - 1; n++)); do
			head -c "$n" "$file" | exits 2 trace-sort >out 2>err
			[[ -s err && $(<out) != *'1 end'* ]] || fail "$file cut at $n"
		done
	done
}

@test "a producer's death reaches the last stage, which keeps the whole records" {
	framed "$SPAN" 'span  rank=0/thread=0  9  55  b  -' | head -c -20 >cut.rp
	try -2 'trace-cat cut.rp | trace-sort | trace-fold -o out.rp'
	says 'trace-cat: cut.rp:3: incomplete input'
	[ ! -e out.rp ]
	diff out.rp.partial <(records '#rankpipe 1 begin' 'prof  rank=0/thread=0  -  5  a  calls=1')
	try 'trace-cat --partial cut.rp'
	framed "$SPAN" | output_is
	try -2 "{ cat cut.rp; framed '$SPAN'; } | trace-cat"
	says "another stream's begin or end line"
}

@test "a later format version and damaged gzip are refused" {
	try -2 "echo '#rankpipe 2 begin' | trace-sort --skip-bad"
	says 'format version above 1'
	make-trace 1000 | gzip >in.gz
	printf 'xxxx' | dd of=in.gz bs=1 seek=900 conv=notrunc status=none
	try -2 'trace-sort --skip-bad in.gz'
	says 'damaged gzip data'
}

@test "lines and paths past the limits are refused, and those at them pass" {
	try -2 'trace-cat </dev/zero'
	says 'limit of 16 MiB'
	deep() { awk -v n="$1" 'BEGIN { printf "prof\trank=0\t-\t1\tf"; while (--n) printf ";f"; print "\t-" }'; }
	try -2 'deep 65537 | trace-sort'
	says 'limit of 65536 frames'
	deep 65536 | trace-fold | grep -v '^#' | cmp - <(deep 65536)
}

@test "a directory stands for its record files, in natural order" {
	mkdir run empty
	framed 'prof  rank=10  -  1  a  -' >run/rank-10.rp
	framed 'prof  rank=2  -  1  a  -' | gzip >run/rank-2.rp.gz
	echo junk >run/notes.txt
	try 'trace-cat run'
	framed 'prof  rank=2  -  1  a  -' 'prof  rank=10  -  1  a  -' | output_is
	try -2 'trace-sort empty'
	says 'no .rp or .rp.gz files'
	try -2 'trace-sort run nowhere'
	says 'nowhere: No such file'
}

@test "-o compresses by name, may name its input, and never leaves half a file" {
	mkdir out
	make-trace 5000 >out/a.rp
	trace-sort out/a.rp >sorted.rp
	trace-sort -o sorted.rp.gz out/a.rp
	zcat sorted.rp.gz | cmp - sorted.rp
	trace-sort -o out/a.rp out/a.rp
	try -2 '{ head -n 3000 sorted.rp; echo bad; } | trace-cat -o out/a.rp'
	try -2 '(ulimit -f 100; trace-cat -o out/a.rp sorted.rp)'
	says 'out/a.rp: File too large'
	cmp out/a.rp sorted.rp
	[ "$(ls -A out)" = a.rp ]
}

@test "a full disk is trouble, and a closed pipe is not" {
	make-trace 50000 >in.rp
	for tool in "${READERS[@]}"; do
		try -2 "$tool in.rp >/dev/full"
		says 'stdout: No space left on device'
		try "(trap '' PIPE; exits '@(0|141)' $tool -q in.rp | { read -r; })"
		says_nothing
	done
}

@test "records from a slow producer flow through at once" {
	mkfifo in
	trace-cat <in | trace-cat >out 3>&- &
	exec 8>in
	records "$SPAN" >&8
	eventually grep -q span out
	exec 8>&-
	wait $!
}

@test "control bytes in names never reach a terminal raw" {
	evil='a\x1b[2J\x07'$'\302\233\233''\x3bb'
	framed >$'in\e[2J.rp' <<-EOF
		proc  rank=0-1  0  9  -  size=2 host=$evil exe=$evil
		label  rank=0/thread=0  -  -  $evil  -
		span  rank=0/thread=0  0  5  $evil|$evil  -
		prof  rank=0/thread=0  -  5  $evil  metric=$evil unit=$evil
		peak  rank=0  -  5  $evil  space=$evil
		stack  rank=0-1/thread=0  -  -  $evil|$evil;MPI_Recv  -
		var  rank=0/thread=0  -  -  $evil|$evil  name=$evil val=$evil type=$evil scope=local
		comm  rank=0-1  -  2  $evil  comm=$evil members=0-1
		coll  rank=0  -  1  $evil  comm=$evil active=1 site=$evil
		msg  rank=1  -  4  pending_receive  comm=$evil peer=0 tag=1 site=$evil wait=all
	EOF
	sed 's/\t0\t5\t/\t0\t9\t/' in*.rp >$'new\e[2J.rp'
	for tool in thresh-report{,' --'{flat,json,metric=none}} stack-merge{' --vars',' --dot',' --at 0%'} deadlock-report{,' --'{json,dot}} \
		trace-stat 'trace-export --to '{chrome,csv,folded} 'trace-plot '{flame,timeline,heatmap,page} 'trace-diff new*.rp'{,' --'{markdown,json}}; do
		expected=0
		[[ $tool != deadlock-report* ]] || expected=1
		[[ $tool != *metric=none ]] || expected=2 # Its message lists the metrics.
		# shellcheck disable=SC2086
		exits $expected $tool -vv in*.rp >out 2>err || fail "$(cat -v err)"
		[[ -s out || ($expected = 2 && -s err) ]]
		exits 1 grep -aP '[\x00-\x08\x0b-\x1f\x7f]|\x9b' out err | cat -v
	done
	has "$(thresh-report in*.rp)" 'a\x1b[2J\x07\xc2\x9b\x9b;b'
}

@test "names and paths may have spaces and other scripts, in any locale" {
	mkdir 'ein Lauf, 測定' 'tmp δ'
	make-job 3 4 | sed 's/solve/λύση İı 解/' >'ein Lauf, 測定/ранг 0.rp'
	cp ein*/* plain.rp
	[ -e /usr/share/i18n/locales/tr_TR ] || skip 'locales is not installed'
	localedef -i tr_TR -f ISO-8859-9 ./tr_TR.ISO-8859-9
	[ "$(LOCPATH=$PWD env LC_ALL=tr_TR.ISO-8859-9 locale decimal_point)" = , ]
	for tool in "${READERS[@]}"; do
		$tool plain.rp >expected
		for locale in C.UTF-8 tr_TR.ISO-8859-9; do
			# shellcheck disable=SC2086
			LOCPATH=$PWD TMPDIR='tmp δ' env LC_ALL=$locale $tool 'ein Lauf, 測定' -o 'résultat final'
			cmp expected 'résultat final'
		done
	done
}

@test "what no tool reads is named with its cure, also when a format is given" {
	framed "$SPAN" >in.rp
	iconv -t UTF-16 in.rp >marked
	iconv -t UTF-16BE in.rp | gzip >unmarked
	printf '\050\265\057\375\004\n' >zst
	printf '\3757zXZ\0' >xz
	gzip <in.rp | gzip >twice
	for case in 'marked:iconv -f UTF-16 ' 'unmarked:iconv -f UTF-16BE' zst:zstdcat xz:xzcat twice:zcat; do
		for tool in trace-cat 'trace-cat --format gdb' 'trace-sort --skip-bad' 'trace-diff in.rp' deadlock-report; do
			try -2 "$tool ${case%:*}"
			says "${case%:*}: looks like"
			says "${case#*:}"
		done
	done
}

@test "every text format gives the clean result as people save it, and other tools name trace-cat" {
	"$ROOT/test/fuzz/seeds.sh" text
	for file in text/*; do
		reads_or_refuses 'built without' trace-cat "$file"
		[[ $(<err) != *'built without'* ]] || { unread=$(<err) && continue; }
		mv out expected
		{ printf '\357\273\277\r\n' && sed 's/$/\r/' "$file" && printf '\r\n'; } | trace-cat -q | cmp - expected
		{ head -c 9 "$file" | gzip && tail -c +10 "$file" | head -c -1 | gzip; } | trace-cat -q | cmp - expected
		try -2 "trace-stat $file"
		says 'read it with trace-cat'
	done
	for file in {gdb,eu-stack,padb,padb-queue,space-time-stack}/*; do
		sed 's/.*/\x1b]0;a title\x07\x1b(B\x1b[1;33m&\x1b[m/' "$file" | trace-cat | cmp - <(trace-cat "$file")
	done
	[ -z "${unread:-}" ] || skip "$unread"
}
