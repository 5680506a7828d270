#include "gather/subtree_status.h"
#include "base/alloc.h"

void
rp_account_free(struct rp_account *account)
{
	for (int i = 0; i < RP_ACCOUNT_SETS; i++)
		rp_rankset_free(&account->sets[i]);
	rp_notes_free(&account->notes);
	*account = (struct rp_account){0};
}

static void
add_skipped(struct rp_account_counts *sum, uint64_t skipped, const char *first)
{
	if (skipped && (!sum->skipped || strverscmp(first, sum->first_skipped) < 0))
		memcpy(sum->first_skipped, first, sizeof(sum->first_skipped));
	sum->skipped += skipped;
}

void
rp_account_add_skipped(struct rp_account *account, const struct rp_intake *intake)
{
	add_skipped(&account->counts, intake->skipped, intake->first_skipped);
}

void
rp_account_take(struct rp_account *account, struct rp_account *more)
{
	struct rp_buf packed = {0};

	rp_account_pack(&packed, more);
	rp_account_unpack(account, rp_buf_str(&packed));
	rp_account_free(more);
	rp_buf_free(&packed);
}

void
rp_account_pack(struct rp_buf *out, struct rp_account *account)
{
	rp_buf_add(out, RP_KEY(account->counts));
	for (int i = 0; i < RP_ACCOUNT_SETS; i++) {
		rp_rankset_format(out, rp_rankset_tidy(&account->sets[i]), 0);
		rp_buf_addc(out, '\n');
	}
	rp_notes_pack(&account->notes, out);
}

void
rp_account_unpack(struct rp_account *account, struct rp_str packed)
{
	struct rp_account_counts more;

	memcpy(&more, packed.p, sizeof(more));
	packed = rp_str_from(packed, sizeof(more));
	account->counts.job_size = RP_MAX(account->counts.job_size, more.job_size);
	account->counts.refused |= more.refused;
	add_skipped(&account->counts, more.skipped, more.first_skipped);
	for (int i = 0; i < RP_ACCOUNT_SETS; i++)
		rp_rankset_add_text(&account->sets[i], rp_str_cut(&packed, '\n'));
	rp_notes_unpack(&account->notes, packed);
}
