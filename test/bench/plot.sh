# shellcheck shell=bash disable=SC2154
# The size, memory and opening time of pictures of a long run and of a wide one.

export NODE_PATH=$here/../../build/node/node_modules

# plot_mb COMMAND...: its peak resident megabytes. Its output goes to out.
plot_mb() {
	/usr/bin/time -o peak -f %M "$@" >out
	awk '{ print $1 / 1000 }' peak
}

# plot_file WORK FILE: the rows of one picture.
plot_file() {
	row "$1 size" limit "$(awk -v bytes="$(wc -c <"$2")" 'BEGIN { print bytes / 1e6 }')" 5 MB '<=1'
	if command -v chromium >/dev/null && command -v node >/dev/null && [ -d "$NODE_PATH/playwright-core" ]; then
		row "$1 opens" limit "$(node "$here/../page/time.js" "$2")" 2 s '<=1'
	else
		absent "$1 opens" chromium
	fi
}

spans=${PLOT_SPANS:-50000000}
make-trace $((spans / 10)) >trace.rp
printf '%-28s %-20s %8.4g %8s s\n' 'page of a tenth of the spans' '' "$(best 3 trace-plot page trace.rp)" ''
theirs=$(plot_mb trace-plot page trace.rp)
make-trace "$spans" >trace.rp
row 'page, long run: memory' 'a tenth of the spans' "$(plot_mb trace-plot page trace.rp)" "$theirs" MB '<=1.25'
mv out page.html
trace-plot timeline trace.rp -o timeline.svg
plot_file 'page, long run:' page.html
plot_file 'timeline, long run:' timeline.svg

make-job 100000 10 77777 77777 >trace.rp
theirs=$(for report in thresh-report wait-report; do plot_mb "$report" trace.rp; done | awk '{ sum += $1 } END { print sum }')
row 'page, wide run: memory' 'the two reports' "$(plot_mb trace-plot page trace.rp)" "$theirs" MB '<=1'
mv out page.html
same 'trace-plot page' 'rank 77777' "$(grep -o -m1 'rank 77777' page.html | head -n 1)"
trace-plot timeline trace.rp -o timeline.svg
plot_file 'page, wide run:' page.html
plot_file 'timeline, wide run:' timeline.svg
rm trace.rp page.html timeline.svg
