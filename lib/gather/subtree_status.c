#include "gather/subtree_status.h"
#include "base/alloc.h"

void
rp_subtree_status_free(struct rp_subtree_status *account)
{
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++)
		rp_rankset_free(&account->sets[i]);
	rp_notes_free(&account->notes);
	*account = (struct rp_subtree_status){0};
}

static void
add_skipped(struct rp_subtree_status_counts *sum, uint64_t skipped, const char *first)
{
	if (skipped && (!sum->skipped || strverscmp(first, sum->first_skipped) < 0))
		memcpy(sum->first_skipped, first, sizeof(sum->first_skipped));
	sum->skipped += skipped;
}

void
rp_subtree_status_add_skipped(struct rp_subtree_status *account, const struct rp_intake *intake)
{
	add_skipped(&account->counts, intake->skipped, intake->first_skipped);
}

void
rp_subtree_status_take(struct rp_subtree_status *account, struct rp_subtree_status *more)
{
	struct rp_buf packed = {0};

	rp_subtree_status_pack(&packed, more);
	rp_subtree_status_unpack(account, rp_buf_str(&packed));
	rp_subtree_status_free(more);
	rp_buf_free(&packed);
}

void
rp_subtree_status_pack(struct rp_buf *out, struct rp_subtree_status *account)
{
	rp_buf_add(out, RP_KEY(account->counts));
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++) {
		rp_rankset_format(out, rp_rankset_tidy(&account->sets[i]), 0);
		rp_buf_addc(out, '\n');
	}
	rp_notes_pack(&account->notes, out);
}

void
rp_subtree_status_unpack(struct rp_subtree_status *account, struct rp_str packed)
{
	struct rp_subtree_status_counts more;

	memcpy(&more, packed.p, sizeof(more));
	packed = rp_str_from(packed, sizeof(more));
	account->counts.job_size = RP_MAX(account->counts.job_size, more.job_size);
	account->counts.refused |= more.refused;
	add_skipped(&account->counts, more.skipped, more.first_skipped);
	for (int i = 0; i < RP_SUBTREE_STATUS_SETS; i++)
		rp_rankset_add_text(&account->sets[i], rp_str_cut(&packed, '\n'));
	rp_notes_unpack(&account->notes, packed);
}
