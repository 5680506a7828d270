#include "clocks/pair_bounds.h"

/* Once there are MANY_LINKS, a new one must be among the FEW_LINKS of one of its clocks. */
enum { LARGEST_HULL = 64, MANY_LINKS = 1 << 16, FEW_LINKS = 8 };

#define X(point) ((point).of[RP_SENDER])
#define Y(point) ((point).of[RP_RECEIVER])

void
rp_clock_pairs_start(struct rp_clock_pairs *links, size_t clocks)
{
	*links = (struct rp_clock_pairs){rp_table_create(sizeof(struct rp_clock_pair)),
	                                 {rp_alloc(clocks + 1, sizeof(rp_clock_pair_list)),
	                                  rp_alloc(clocks + 1, sizeof(rp_clock_pair_list))},
	                                 clocks};
}

void
rp_clock_pairs_free(struct rp_clock_pairs *links)
{
	for (size_t i = 0; i < rp_table_count(links->all); i++)
		free(((struct rp_clock_pair *)rp_table_at(links->all, i))->hull.v);
	rp_table_destroy(links->all);
	for (int side = RP_SENDER; side <= RP_RECEIVER; side++) {
		for (size_t i = 0; i < links->clocks; i++)
			free(links->of[side][i].v);
		free(links->of[side]);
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
remove_point(struct rp_clock_pair *link, size_t at)
{
	memmove(&link->hull.v[at], &link->hull.v[at + 1],
	        (--link->hull.n - at) * sizeof(*link->hull.v));
}

static void
remove_flattest(struct rp_clock_pair *link)
{
	const struct rp_timestamps *v = link->hull.v;
	size_t flattest = 1;

	for (size_t i = 2; i + 1 < link->hull.n; i++)
		if (sag(v[i - 1], v[i], v[i + 1]) <
		    sag(v[flattest - 1], v[flattest], v[flattest + 1]))
			flattest = i;
	remove_point(link, flattest);
}

static void
add_point(struct rp_clock_pair *link, struct rp_timestamps point)
{
	struct rp_timestamps *v = link->hull.v;
	size_t at = 0, n = link->hull.n;

	while (at < n && X(v[at]) < X(point))
		at++;
	if (at < n && X(v[at]) == X(point)) {
		Y(point) = RP_MIN(Y(point), Y(v[at]));
	} else if (at > 0 && at < n && sag(v[at - 1], point, v[at]) <= 0) {
		return;
	} else {
		(void)RP_PUSH(link->hull);
		v = link->hull.v;
		memmove(&v[at + 1], &v[at], (n - at) * sizeof(*v));
	}
	v[at] = point;
	while (at + 2 < link->hull.n && sag(v[at], v[at + 1], v[at + 2]) <= 0)
		remove_point(link, at + 1);
	while (at >= 2 && sag(v[at - 2], v[at - 1], v[at]) <= 0)
		remove_point(link, --at);
	if (link->hull.n > LARGEST_HULL)
		remove_flattest(link);
}

void
rp_clock_pairs_add(struct rp_clock_pairs *links, uint32_t sender, uint32_t receiver,
                   struct rp_timestamps point)
{
	uint64_t key = (uint64_t)sender << 32 | receiver;
	struct rp_clock_pair *link = rp_table_get(links->all, RP_KEY(key));
	rp_clock_pair_list *out = &links->of[RP_SENDER][sender],
	                   *in = &links->of[RP_RECEIVER][receiver];

	if (!link) {
		if (rp_table_count(links->all) >= MANY_LINKS && RP_MIN(out->n, in->n) >= FEW_LINKS)
			return;
		link = *RP_PUSH(*out) = *RP_PUSH(*in) = rp_table_put(links->all, RP_KEY(key), NULL);
		*link = (struct rp_clock_pair){.clock = {sender, receiver}};
	}
	add_point(link, point);
}

/* How much faster than the sender's the receiver's clock runs from A to B. */
static inline double
gain(const struct rp_timestamps *a, const struct rp_timestamps *b)
{
	return ((Y(*b) - X(*b)) - (Y(*a) - X(*a))) / (X(*b) - X(*a));
}

double
rp_clock_pair_bound(const struct rp_clock_pair *link, enum rp_message_side side, double reading,
                    double drift)
{
	const struct rp_timestamps *at = link->hull.v, *last = at + link->hull.n - 1;
	double rate;

	/* Where the hull is steeper than any drift, its inner point says more. */
	while (at < last && gain(at, at + 1) < -drift)
		at++;
	while (at < last && gain(last - 1, last) > drift)
		last--;
	while (at < last && at[1].of[side] <= reading)
		at++;
	rate = 1 + (reading < at->of[side] ? -drift : at == last ? drift : gain(at, at + 1));
	return at->of[!side] + (reading - at->of[side]) * (side == RP_SENDER ? rate : 1 / rate);
}

/* Appends to FINISHED all that a depth-first search from ROOT along links newly reaches. */
static size_t
search_forward(const struct rp_clock_pairs *links, uint32_t root, uint32_t *tried, uint32_t *stack,
               uint32_t *finished)
{
	size_t depth = 0, count = 0;

	stack[depth++] = root;
	tried[root] = 1; /* one more than the links that have been followed */
	while (depth) {
		uint32_t clock = stack[depth - 1], next;
		const rp_clock_pair_list *out = &links->of[RP_SENDER][clock];

		if (tried[clock] > out->n) {
			finished[count++] = stack[--depth];
		} else if (!tried[next = out->v[tried[clock]++ - 1]->clock[RP_RECEIVER]]) {
			tried[next] = 1;
			stack[depth++] = next;
		}
	}
	return count;
}

/* Kosaraju's way: what reaches the clock that finished last, and is in no group yet, is one. */
uint32_t
rp_clock_pairs_groups(const struct rp_clock_pairs *links, uint32_t *group, uint32_t *order)
{
	uint32_t *tried = rp_alloc(links->clocks + 1, sizeof(*tried)), groups = 0;
	uint32_t *finished = rp_alloc(links->clocks + 1, sizeof(*finished));
	size_t count = 0, placed = 0;

	for (uint32_t clock = 0; clock < links->clocks; clock++) {
		group[clock] = UINT32_MAX;
		if (!tried[clock])
			count += search_forward(links, clock, tried, order, finished + count);
	}
	while (count-- > 0) {
		size_t next = placed;

		if (group[finished[count]] != UINT32_MAX)
			continue;
		group[order[placed++] = finished[count]] = groups;
		for (; next < placed; next++) {
			const rp_clock_pair_list *in = &links->of[RP_RECEIVER][order[next]];

			for (size_t i = 0; i < in->n; i++)
				if (group[in->v[i]->clock[RP_SENDER]] == UINT32_MAX)
					group[order[placed++] = in->v[i]->clock[RP_SENDER]] =
					    groups;
		}
		groups++;
	}
	free(tried);
	free(finished);
	return groups;
}
