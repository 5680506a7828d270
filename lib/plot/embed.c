/* The page's files, as strings. The assembler reads them, from the top of the source tree. */
#include "plot/pictures.h"

#define INCLUDE(file) ".incbin \"lib/plot/web/" file "\"\n"
#define EMBED(name, includes)                                                                      \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n" includes                    \
	        ".byte 0\n.popsection\n")

EMBED(rp_page_html, INCLUDE("page.html"));
EMBED(rp_page_css, INCLUDE("page.css"));

/* One script, in which each file may use what those before it define. */
#define SHARED INCLUDE("common.js") INCLUDE("search.js") INCLUDE("chart.js")
#define TIMELINE INCLUDE("timeline_data.js") INCLUDE("timeline_waits.js") INCLUDE("timeline.js")
#define PICTURES INCLUDE("flame.js") TIMELINE INCLUDE("heatmap.js") INCLUDE("matrix.js")
EMBED(rp_page_script, SHARED PICTURES INCLUDE("verdict.js") INCLUDE("page.js"));
