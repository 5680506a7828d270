/* Reports input that is bad, cut short or of the wrong kind. */
#include <inttypes.h>
#include <stdio.h>

#include <rankpipe/diag.h>
#include <rankpipe/reader.h>

bool
rp_intake_bad_line(struct rp_intake *intake, struct rp_place place, const char *why)
{
	if (!intake->skip_bad) {
		intake->failed = true;
		return rp_error("%s:%" PRIu64 ": %s", place.file, place.line, why);
	}
	if (intake->skipped++ == 0)
		snprintf(intake->first_skipped, sizeof(intake->first_skipped), "%s:%" PRIu64 ": %s",
		         place.file, place.line, why);
	rp_info(RP_DETAILED, "%s:%" PRIu64 ": %s", place.file, place.line, why);
	return true;
}

void
rp_intake_cut_short(struct rp_intake *intake, struct rp_place place, const char *why)
{
	enum rp_verbosity level = intake->incomplete++ >= RP_INPUTS_NAMED ? RP_DETAILED
	                          : intake->accept_partial                ? RP_NORMAL
	                                                                  : RP_QUIET;

	if (place.line)
		rp_info(level, "%s:%" PRIu64 ": incomplete input: %s", place.file, place.line, why);
	else
		rp_info(level, "%s: incomplete input: %s", place.file, why);
}

bool
rp_intake_lacks(struct rp_intake *intake, const char *wanted, const char *advice)
{
	struct rp_buf seen = {0};

	for (int kind = 0; kind < RP_KINDS; kind++)
		if (intake->seen[kind])
			rp_buf_printf(&seen, "%s%" PRIu64 " %s", seen.n ? ", " : "",
			              intake->seen[kind], rp_kind_names[kind]);
	rp_error("found no %s records; the input has %s records%s%s", wanted,
	         seen.n ? rp_buf_cstr(&seen) : "no", advice ? "; " : "", advice ? advice : "");
	rp_buf_free(&seen);
	intake->failed = true;
	return false;
}
