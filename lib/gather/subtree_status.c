/* Adds up the status of subtrees, and packs it for the parent rank. */
#include "gather/subtree_status.h"
#include "base/alloc.h"

void
rp_subtree_status_free(struct rp_subtree_status *subtree)
{
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++)
		rp_rankset_free(&subtree->sets[i]);
	rp_notes_free(&subtree->notes);
	*subtree = (struct rp_subtree_status){0};
}

static void
add_skipped(struct rp_subtree_status_counts *sum, uint64_t skipped, const char *first)
{
	if (skipped && (!sum->skipped || strverscmp(first, sum->first_skipped) < 0))
		memcpy(sum->first_skipped, first, sizeof(sum->first_skipped));
	sum->skipped += skipped;
}

void
rp_subtree_status_add_skipped(struct rp_subtree_status *subtree, const struct rp_intake *intake)
{
	add_skipped(&subtree->counts, intake->skipped, intake->first_skipped);
}

void
rp_subtree_status_take(struct rp_subtree_status *subtree, struct rp_subtree_status *more)
{
	struct rp_buf packed = {0};

	rp_subtree_status_pack(&packed, more);
	rp_subtree_status_unpack(subtree, rp_buf_str(&packed));
	rp_subtree_status_free(more);
	rp_buf_free(&packed);
}

void
rp_subtree_status_pack(struct rp_buf *out, struct rp_subtree_status *subtree)
{
	rp_buf_add(out, RP_KEY(subtree->counts));
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++) {
		rp_rankset_format(out, rp_rankset_tidy(&subtree->sets[i]), 0);
		rp_buf_addc(out, '\n');
	}
	rp_notes_pack(&subtree->notes, out);
}

void
rp_subtree_status_unpack(struct rp_subtree_status *subtree, struct rp_str packed)
{
	struct rp_subtree_status_counts more;

	memcpy(&more, packed.p, sizeof(more));
	packed = rp_str_from(packed, sizeof(more));
	subtree->counts.job_size = RP_MAX(subtree->counts.job_size, more.job_size);
	subtree->counts.refused |= more.refused;
	add_skipped(&subtree->counts, more.skipped, more.first_skipped);
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++)
		rp_rankset_add_text(&subtree->sets[i], rp_str_cut(&packed, '\n'));
	rp_notes_unpack(&subtree->notes, packed);
}
