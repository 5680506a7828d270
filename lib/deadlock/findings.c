/* Merges the ranks that do the same thing into one finding. */
#include "deadlock/findings.h"
#include "base/hashtable.h"

static void
add_key_text(struct rp_buf *key, struct rp_str text)
{
	rp_buf_add(key, text);
	rp_buf_addc(key, '\t'); /* which no field of a record holds */
}

/* Adds the fields of OP that tell findings apart. */
static void
add_key_op(struct rp_buf *key, const struct rp_finding *what, const struct rp_mpi_op *op)
{
	int64_t numbers[3] = {op->kind, what->number};

	if (what->kind == RP_MISMATCH_SIDE) {
		numbers[0] = op->root;
		add_key_text(key, op->reduction);
	}
	if (rp_op_is_point_to_point(op)) {
		numbers[1] = op->tag;
		numbers[2] = what->ignores_peer && op->peer != RP_ANY ? 0 : op->peer;
	} else {
		add_key_text(key, op->call);
	}
	rp_buf_add(key, RP_KEY(numbers));
	add_key_text(key, op->comm ? rp_buf_str(&op->comm->label) : RP_STR(""));
	add_key_text(key, op->site);
}

struct rp_finding *
rp_add_finding(struct rp_verdict *verdict, struct rp_table *table, struct rp_finding what,
               const struct rp_rankset *ranks)
{
	struct rp_buf *key = &verdict->key;
	struct rp_finding *finding;
	bool fresh;

	key->n = 0;
	rp_buf_addc(key, (char)(2 * what.kind + what.is_culprit));
	if (what.op)
		add_key_op(key, &what, what.op);
	if (what.other) {
		add_key_op(key, &what, what.other);
		rp_rankset_format(key, &what.other->ranks, RP_USUAL_RANGES);
	}
	finding = rp_table_put(table, rp_buf_str(key), &fresh);
	if (fresh) {
		*finding = what;
	} else if (what.op) {
		finding->peers_differ |= what.op->peer != finding->op->peer;
		finding->calls_differ |= !rp_str_equal(what.op->call, finding->op->call);
	}
	rp_rankset_add_set(&finding->ranks, ranks);
	return finding;
}
