/* Keeps the lower convex hull of the messages between each two clocks. */
#include "clocks/pair_bounds.h"
#include "base/graph.h"

/* Once there are MANY_PAIRS, a new one must be among the FEW_PAIRS of one of its clocks. */
enum { MAX_HULL = 64, MANY_PAIRS = 1 << 16, FEW_PAIRS = 8 };

#define X(point) ((point).of[RP_SENDER])
#define Y(point) ((point).of[RP_RECEIVER])

void
rp_clock_pairs_start(struct rp_clock_pairs *pairs, size_t clocks)
{
	*pairs = (struct rp_clock_pairs){rp_table_create(sizeof(struct rp_clock_pair)),
	                                 {rp_alloc(clocks + 1, sizeof(rp_clock_pair_list)),
	                                  rp_alloc(clocks + 1, sizeof(rp_clock_pair_list))},
	                                 clocks};
}

void
rp_clock_pairs_free(struct rp_clock_pairs *pairs)
{
	for (size_t i = 0; i < rp_table_count(pairs->all); i++)
		free(((struct rp_clock_pair *)rp_table_at(pairs->all, i))->hull.v);
	rp_table_destroy(pairs->all);
	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		for (size_t i = 0; i < pairs->clocks; i++)
			free(pairs->of[side][i].v);
		free(pairs->of[side]);
	}
}

/* How far B lies below the line from A to C. */
static inline double
sag(struct rp_timestamps a, struct rp_timestamps b, struct rp_timestamps c)
{
	double from = Y(a) - X(a), to = Y(c) - X(c);

	return from + (to - from) * ((X(b) - X(a)) / (X(c) - X(a))) - (Y(b) - X(b));
}

static void
remove_point(struct rp_clock_pair *pair, size_t at)
{
	memmove(&pair->hull.v[at], &pair->hull.v[at + 1],
	        (--pair->hull.n - at) * sizeof(*pair->hull.v));
}

static void
remove_flattest(struct rp_clock_pair *pair)
{
	const struct rp_timestamps *v = pair->hull.v;
	size_t flattest = 1;

	for (size_t i = 2; i + 1 < pair->hull.n; i++)
		if (sag(v[i - 1], v[i], v[i + 1]) <
		    sag(v[flattest - 1], v[flattest], v[flattest + 1]))
			flattest = i;
	remove_point(pair, flattest);
}

static void
add_point(struct rp_clock_pair *pair, struct rp_timestamps point)
{
	struct rp_timestamps *v = pair->hull.v;
	size_t at = 0, n = pair->hull.n;

	while (at < n && X(v[at]) < X(point))
		at++;
	if (at < n && X(v[at]) == X(point)) {
		Y(point) = RP_MIN(Y(point), Y(v[at]));
	} else if (at > 0 && at < n && sag(v[at - 1], point, v[at]) <= 0) {
		return;
	} else {
		(void)RP_PUSH(pair->hull);
		v = pair->hull.v;
		memmove(&v[at + 1], &v[at], (n - at) * sizeof(*v));
	}
	v[at] = point;
	while (at + 2 < pair->hull.n && sag(v[at], v[at + 1], v[at + 2]) <= 0)
		remove_point(pair, at + 1);
	while (at >= 2 && sag(v[at - 2], v[at - 1], v[at]) <= 0)
		remove_point(pair, --at);
	if (pair->hull.n > MAX_HULL)
		remove_flattest(pair);
}

void
rp_clock_pairs_add(struct rp_clock_pairs *pairs, uint32_t sender, uint32_t receiver,
                   struct rp_timestamps point)
{
	uint64_t key = (uint64_t)sender << 32 | receiver;
	struct rp_clock_pair *pair = rp_table_get(pairs->all, RP_KEY(key));
	rp_clock_pair_list *out = &pairs->of[RP_SENDER][sender],
	                   *in = &pairs->of[RP_RECEIVER][receiver];

	if (!pair) {
		if (rp_table_count(pairs->all) >= MANY_PAIRS && RP_MIN(out->n, in->n) >= FEW_PAIRS)
			return;
		pair = *RP_PUSH(*out) = *RP_PUSH(*in) = rp_table_put(pairs->all, RP_KEY(key), NULL);
		*pair = (struct rp_clock_pair){.clock = {sender, receiver}};
	}
	add_point(pair, point);
}

/* How much faster than the sender's the receiver's clock runs from A to B. */
static inline double
skew(const struct rp_timestamps *a, const struct rp_timestamps *b)
{
	return ((Y(*b) - X(*b)) - (Y(*a) - X(*a))) / (X(*b) - X(*a));
}

double
rp_clock_pair_bound(const struct rp_clock_pair *pair, enum rp_message_side side, double reading,
                    double drift)
{
	const struct rp_timestamps *at = pair->hull.v, *last = at + pair->hull.n - 1;
	double rate;

	/* Where the hull is steeper than any drift, its inner point says more. */
	while (at < last && skew(at, at + 1) < -drift)
		at++;
	while (at < last && skew(last - 1, last) > drift)
		last--;
	while (at < last && at[1].of[side] <= reading)
		at++;
	rate = 1 + (reading < at->of[side] ? -drift : at == last ? drift : skew(at, at + 1));
	return at->of[!side] + (reading - at->of[side]) * (side == RP_SENDER ? rate : 1 / rate);
}

void
rp_clock_pairs_components(const struct rp_clock_pairs *pairs, uint32_t *component)
{
	size_t count = rp_table_count(pairs->all);
	struct rp_edge *edges = rp_alloc(count + 1, sizeof(*edges));
	struct rp_graph graph;

	for (size_t i = 0; i < count; i++) {
		const struct rp_clock_pair *pair = rp_table_at(pairs->all, i);

		edges[i] = (struct rp_edge){pair->clock[RP_SENDER], pair->clock[RP_RECEIVER]};
	}
	graph = rp_graph_index(pairs->clocks, edges, count);
	memset(component, 0, pairs->clocks * sizeof(*component));
	rp_graph_components(&graph, component);
	rp_graph_free(&graph);
	free(edges);
}
