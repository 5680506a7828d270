# The page in headless Chromium and Firefox. Every scenario also fails on an error, a dialog or a request.
load common

export NODE_PATH=$ROOT/build/node/node_modules

need_browser() {
	need chromium
	need node
	[ -d "$NODE_PATH/playwright-core" ] || skip 'playwright-core is not installed; test/deps.sh peers does that'
}

# browse SCENARIOS FILE [ARGUMENT...]
browse() {
	plain_build_only 'do not see into the browser'
	node "$ROOT/test/page/check.js" "$@" 3>&-
}

# In each of 100 steps of 10 ms, rank 2 works for 8 ms and the other three for 2. Then each sends to the next.
ring() {
	awk 'BEGIN { for (step = 0; step < 100; step++) for (rank = 0; rank < 4; rank++) {
		start = step * 1e7; work = rank == 2 ? 8e6 : 2e6; received = start + (rank >= 2 ? 8.2e6 : 2.2e6)
		span(start, work, "work||region", "-")
		span(start + work, 1e5, "MPI_Send||mpi", "peer=" (rank + 1) % 4 " tag=0 comm=0 bytes=" 1000 * (rank + 1) " send=" step + 1)
		span(start + work + 1e5, received - start - work - 1e5, "MPI_Recv||mpi", "recv=" step + 1 ":" (rank + 3) % 4 ":0:0:" 1000 * ((rank + 3) % 4 + 1))
		span(received, start + 1e7 - received, "MPI_Barrier||mpi", "comm=0 seq=" step + 1) } }
	function span(time, length_, path, attrs) { printf "span\trank=%d\t%.0f\t%.0f\t%s\t%s\n", rank, time, length_, path, attrs }'
}

@test "pointing, clicking, dragging, searching and the keyboard do what they say" {
	need_browser
	make-job 2000 10 1234 1234 | trace-plot page -o page.html
	ring >ring.rp
	trace-plot page ring.rp -o ring.html
	browse pointer,keyboard,search,ranks,buttons,narrow,waits page.html ring.html
}

@test "the same in Firefox" {
	need_browser
	need firefox-esr
	make-job 2000 10 1234 1234 | trace-plot page -o page.html
	ring >ring.rp
	trace-plot page ring.rp -o ring.html
	PAGE_BROWSER=firefox browse pointer,keyboard,search,ranks,buttons,narrow,waits page.html ring.html
}

@test "a timeline opens where the activity is, and says when spans are merged" {
	need_browser
	awk 'BEGIN { print "span\trank=0\t0\t1000\tstray\t-"
		for (i = 0; i < 20000; i++) printf "span\trank=%d\t%.0f\t5000\t%s\t-\n", i % 2, 5e10 + i * 5000, i % 4 < 2 ? "MPI_Send|a.c:1|mpi" : "MPI_Sendrecv" }' >in.rp
	trace-plot page in.rp -o page.html
	browse strays page.html
}

@test "the timeline shows what the records say, and a mark leads to its span" {
	need_browser
	make-trace 150 4 1 >in.rp
	trace-plot page in.rp -o page.html
	browse truth page.html in.rp
}

@test "names are text, never markup" {
	need_browser
	name='</script><img src=x>'
	odd=$'"\'&amp\\x3b]]><!--{{title}}\\x5c\\x00\xff\xef\xbf\xbf'
	attr=${name/ /\\x20}
	records >in.rp <<-EOF
		proc  rank=0  0  9  -  size=2 host=$attr
		proc  rank=1  0  9  -  size=2 host=b
		span  rank=0  0  9  $name  open=1
		span  rank=1  0  1  $name  -
		span  rank=1  1  8  $odd|$odd  -
		stack  rank=0-1  -  -  $odd;$name|$name  -
		comm  rank=0-1  -  2  $name  comm=w members=0-1
		msg  rank=0  -  8  pending_receive  comm=w peer=1 tag=0 wait=all site=$attr
		msg  rank=1  -  8  pending_receive  comm=w peer=0 tag=0 wait=all
	EOF
	for picture in flame timeline heatmap; do
		trace-plot "$picture" --title "$name" in.rp -o "$picture.svg"
	done
	records "diff  -  -  5  $name  was=1 verdict=$attr" | trace-plot page --title "$name" in.rp - -o page.html
	browse names page.html "$name" {flame,timeline,heatmap}.svg
}

@test "a real hang has its verdict, wait chain and stack tree, readable in light and dark and by the colour-blind" {
	need_browser
	try -124 "mpi 4 trace-run --trace -o run --hang-timeout 500ms --kill-on-hang $APPS/hang"
	trace-plot page run -o page.html
	browse hang,colours page.html
}

@test "a busy timeline is an image in its SVG, with each region's share of the pixels" {
	need_browser
	random-crowd 300 1000 4 1 | trace-plot timeline -o timeline.svg
	browse image timeline.svg
}

@test "LAMMPS" {
	need_browser
	need_lammps
	sed 's/^run.*/run 20/' "$MELT" >in.melt
	mpi 2 trace-run --trace --sample -o run lmp -in in.melt -log none -screen none
	trace-plot page run --places none -t 0 -o page.html
	grep -q '"CommBrick::reverse_comm"' page.html
	browse real page.html MPI_Send
}

@test "an HPCToolkit database" {
	need_browser
	need_data hpctoolkit/ping-pong-hpctoolkit
	trace-cat "$DATA/hpctoolkit/ping-pong-hpctoolkit" | trace-plot page -o page.html
	browse real page.html MPI_Recv
}
