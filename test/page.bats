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

@test "pointing, clicking, dragging, searching and the keyboard do what they say" {
	need_browser
	make-job 2000 10 1234 1234 | trace-plot page -o page.html
	browse pointer,keyboard,search,ranks,buttons,narrow page.html
}

@test "the same in Firefox" {
	need_browser
	need firefox-esr
	make-job 2000 10 1234 1234 | trace-plot page -o page.html
	PAGE_BROWSER=firefox browse pointer,keyboard,search,ranks,buttons,narrow page.html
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
	{ make-trace 150 4 1 && records 'span  rank=2/thread=0  100000  1  step||region;a;b;blip  -'; } >in.rp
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
	mpi 2 trace-run --trace -o run lmp -in in.melt -log none -screen none
	trace-plot page run --places none -t 0 -o page.html
	browse real page.html MPI_Send
}

@test "an HPCToolkit database" {
	need_browser
	need_data hpctoolkit/ping-pong-hpctoolkit
	trace-cat "$DATA/hpctoolkit/ping-pong-hpctoolkit" | trace-plot page -o page.html
	browse real page.html PMPI_Recv
}
