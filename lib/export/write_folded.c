/* Folded stacks: each path's own cost, summed over all threads and ranks. */
#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "calltree/foreign_frames.h"
#include "export/export.h"
#include "profile/over_ranks.h"
#include "profile/read_costs.h"

/* Chooses time if the input has any, and otherwise its only metric. */
static bool
choose_metric(const struct rp_export *export, const struct rp_profile *profile, uint32_t *metric)
{
	struct rp_buf names = {0};
	size_t count = 0;

	*metric = RP_TIME;
	for (uint32_t node = 1; node < rp_tree_size(profile->paths); node++)
		if (rp_stats_row(profile->stats, RP_TIME, RP_DOWN, node))
			return true;
	for (uint32_t i = 1; i < rp_table_count(profile->metrics); i++) {
		rp_buf_printf(&names, " %s", rp_table_key(rp_table_at(profile->metrics, i)).p);
		if (rp_stats_have(profile->stats, i)) {
			*metric = i;
			count++;
		}
	}
	if (count > 1)
		rp_error("the input has no time; choose with --metric among%s",
		         rp_buf_cstr(&names));
	else if (!count && export->options->metric)
		rp_error("the input has no metric %s%s%s", export->options->metric,
		         names.n ? "; it has" : "", rp_buf_cstr(&names));
	else if (!count)
		rp_intake_lacks(export->intake, "span, sample, prof or stat", NULL);
	else if (!export->options->metric)
		rp_say_only_metric(profile, *metric);
	rp_buf_free(&names);
	return count == 1;
}

/* A path that was cut from stats gives its cost to its nearest caller. */
static rp_sum *
own_costs(const struct rp_profile *profile, uint32_t metric)
{
	uint32_t size = rp_tree_size(profile->paths);
	rp_sum *own = rp_alloc(size, sizeof(*own));

	for (uint32_t node = size - 1; node != RP_ROOT; node--) {
		const struct rp_stat *stat = rp_stats_row(profile->stats, metric, RP_DOWN, node);
		rp_sum below = own[node], total = RP_MAX(stat ? stat->sum : 0, below);

		own[node] = total - below;
		own[rp_tree_parent(profile->paths, node)] += total;
	}
	return own;
}

static void
write_line(struct rp_writer *out, struct rp_buf *line, struct rp_str path, rp_sum cost)
{
	struct rp_str frame;

	while (rp_path_next(&path, &frame)) {
		rp_label_add(line, rp_frame_split(frame));
		rp_buf_addc(line, path.n ? ';' : ' ');
	}
	rp_buf_add_number(line, cost);
	rp_buf_addc(line, '\n');
	rp_write_buf(out, line);
}

static void
write_lines(struct rp_writer *out, const struct rp_profile *profile, uint32_t metric)
{
	struct rp_step *steps = rp_tree_walk(profile->paths, NULL, NULL);
	rp_sum *own = own_costs(profile, metric);
	struct rp_buf path = {0}, line = {0};

	for (uint32_t i = 1; i < rp_tree_size(profile->paths); i++)
		if (own[steps[i].node])
			write_line(out, &line, rp_tree_path(profile->paths, steps[i].node, &path),
			           own[steps[i].node]);
	rp_buf_free(&path);
	rp_buf_free(&line);
	free(own);
	free(steps);
}

bool
rp_export_folded(const struct rp_export *export)
{
	const struct rp_export_options *options = export->options;
	struct rp_profile *profile = rp_profile_read(
	    export->in, &(struct rp_profile_options){
	                    .places = options->places < 0 ? RP_PLACES_NONE : options->places,
	                    .metric = options->metric,
	                    .over_ranks = true,
	                    .whole_paths = true});
	uint32_t metric;
	bool ok = profile && rp_profile_reduce_down(profile, NULL, NULL) &&
	          choose_metric(export, profile, &metric);

	if (ok)
		write_lines(export->out, profile, metric);
	rp_profile_destroy(profile);
	return ok;
}
