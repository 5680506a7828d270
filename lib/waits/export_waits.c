/* Writes the wait report for other programs: as JSON, as records, and its traffic as CSV. */
#include "text/json.h"
#include "waits/print_waits.h"

enum { JSON_PAIRS = 20 };

static void
add_seconds(struct rp_json *json, const char *key, double ns)
{
	rp_json_real(json, key, "%.9f", ns / 1e9);
}

static void
add_causes(struct rp_json *json, const char *key, const struct rp_waits *waits,
           const rp_wait_causes *causes)
{
	struct rp_buf path = {0};

	json->space = "\n ";
	rp_json_open(json, key, '[');
	for (size_t i = 0; i < causes->n; i++) {
		const struct rp_wait_cause *cause = &causes->v[i];

		json->space = "\n  ";
		rp_json_open(json, NULL, '{');
		rp_json_string(json, "path", rp_tree_path(waits->paths, cause->path, &path));
		rp_json_ranks(json, "ranks", &cause->ranks);
		add_seconds(json, "seconds", cause->time);
		if (causes == &waits->causes) {
			rp_json_real(json, "share", "%.6f", rp_waits_share(waits, cause->time));
			add_seconds(json, "saved_if_balanced", cause->saved_if_spread);
			add_seconds(json, "saved_if_removed", cause->saved_if_removed);
		}
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
	rp_buf_free(&path);
}

static void
add_waiting(struct rp_json *json, const struct rp_waits *waits)
{
	static const char *const keys[RP_WAIT_KINDS] = {"late_sender", "late_receiver",
	                                                "collective",  "late_root",
	                                                "finalize",    "unknown_partner"};

	json->space = "\n ";
	if (!waits->traced) {
		rp_json_word(json, "waiting", NULL);
		return;
	}
	rp_json_open(json, "waiting", '{');
	add_seconds(json, "seconds", waits->waiting);
	add_seconds(json, "small_causes", waits->in_small_causes);
	add_seconds(json, "no_known_cause", waits->unexplained);
	add_seconds(json, "idle_ranks", waits->of_idle_ranks);
	for (int i = 0; i < RP_WAIT_KINDS; i++)
		add_seconds(json, keys[i], waits->waiting_by_kind[i]);
	rp_json_close(json, '}');
}

static void
add_amount(struct rp_json *json, struct rp_traffic_amount amount)
{
	rp_json_integer(json, "messages", amount.messages);
	rp_json_integer(json, "bytes", amount.bytes);
}

static void
add_traffic(struct rp_json *json, const struct rp_traffic *traffic)
{
	struct rp_traffic_pair pairs[JSON_PAIRS];
	size_t count = rp_traffic_heaviest(traffic, pairs, JSON_PAIRS);

	json->space = "\n ";
	rp_json_open(json, "traffic", '{');
	add_amount(json, traffic->total);
	rp_json_open(json, "heaviest", '[');
	for (size_t i = 0; i < count; i++) {
		json->space = "\n  ";
		rp_json_open(json, NULL, '{');
		rp_json_integer(json, "sender", pairs[i].sender);
		rp_json_index(json, "receiver", pairs[i].receiver);
		add_amount(json, pairs[i].sent);
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
	rp_json_open(json, "sizes", '[');
	for (int i = 0; i < RP_SIZE_CLASSES; i++) {
		if (!traffic->by_size[i].messages)
			continue;
		json->space = "\n  ";
		rp_json_open(json, NULL, '{');
		rp_json_integer(json, "upto", (rp_sum)1 << i >> 1);
		add_amount(json, traffic->by_size[i]);
		rp_json_close(json, '}');
	}
	rp_json_close(json, ']');
	rp_json_close(json, '}');
}

static void
add_gaps(struct rp_json *json, const struct rp_waits *waits)
{
	static const char *const keys[RP_WAITS_GAPS] = {
	    "missing_ranks",   "untraced_ranks",     "unfinished_ranks",
	    "dropped_events",  "threaded_ranks",     "unchecked_clocks",
	    "unmatched_sends", "unmatched_receives", "incomplete_collectives"};

	json->space = "\n ";
	rp_json_open(json, "notes", '{');
	for (int i = 0; i < RP_WAITS_GAPS; i++) {
		if (!waits->gaps[i].ranks.n)
			continue;
		rp_json_open(json, keys[i], '{');
		rp_json_ranks(json, "ranks", &waits->gaps[i].ranks);
		rp_json_integer(json, "count",
		                i >= RP_UNRECEIVED_SENDS ? (rp_sum)waits->gaps[i].count
		                                         : rp_rankset_count(&waits->gaps[i].ranks));
		rp_json_close(json, '}');
	}
	rp_json_close(json, '}');
}

void
rp_print_waits_json(struct rp_writer *out, const struct rp_waits *waits)
{
	static const char *const keys[RP_EFFICIENCIES] = {
	    "parallel_efficiency", "load_balance", "communication_efficiency",
	    "serialisation_efficiency", "transfer_efficiency"};
	struct rp_buf text = {0};
	struct rp_json json = {.out = &text, .style = RP_JSON_SPACED};

	rp_json_open(&json, NULL, '{');
	rp_json_integer(&json, "ranks", waits->ranks);
	add_seconds(&json, "seconds", (double)waits->run_time);
	rp_json_bool(&json, "traced", waits->traced);
	rp_json_bool(&json, "clocks_aligned", waits->aligned);
	for (int i = 0; i < RP_EFFICIENCIES; i++) {
		json.space = "\n ";
		rp_json_real(&json, keys[i], "%.6f", waits->efficiency[i]);
	}
	add_waiting(&json, waits);
	add_causes(&json, "causes", waits, &waits->causes);
	add_causes(&json, "critical_path", waits, &waits->critical_parts);
	add_traffic(&json, &waits->traffic);
	add_gaps(&json, waits);
	rp_json_close(&json, '}');
	rp_buf_addc(&text, '\n');
	rp_write_buf(out, &text);
	rp_buf_free(&text);
}

static void
write_costs(struct rp_writer *out, const struct rp_waits *waits, const rp_wait_costs *costs,
            const char *attrs)
{
	struct rp_buf path = {0};

	for (size_t i = 0; i < costs->n; i++) {
		struct rp_id id = {0};

		rp_id_set(&id, RP_RANK, costs->v[i].rank);
		rp_write_for(
		    out, id, NULL,
		    (struct rp_fields){.kind = RP_PROF,
		                       .valued = true,
		                       .value = (rp_sum)round(costs->v[i].time),
		                       .path = rp_tree_path(waits->paths, costs->v[i].path, &path),
		                       .attrs = rp_str(attrs)});
	}
	rp_buf_free(&path);
}

/* The proc record lets readers count the ranks that have no cost in a metric. */
void
rp_write_waits(struct rp_writer *out, const struct rp_waits *waits)
{
	struct rp_buf attrs = {0};

	if (waits->size)
		rp_attr_add_number(&attrs, "size", waits->size);
	rp_write_for(out, (struct rp_id){0}, &waits->seen,
	             (struct rp_fields){.kind = RP_PROC, .attrs = rp_buf_str(&attrs)});
	write_costs(out, waits, &waits->wait, "metric=wait unit=ns");
	write_costs(out, waits, &waits->caused, "metric=caused unit=ns");
	write_costs(out, waits, &waits->critical, "metric=critical unit=ns");
	rp_buf_free(&attrs);
}

void
rp_write_traffic_matrix(struct rp_writer *out, const struct rp_traffic *traffic)
{
	struct rp_buf line = {0};

	rp_write_text(out, RP_STR("sender,receiver,messages,bytes\n"));
	for (size_t i = 0; i < traffic->pairs.n; i++) {
		const struct rp_traffic_pair *pair = &traffic->pairs.v[i];

		rp_buf_printf(&line, "%d,", pair->sender);
		if (pair->receiver != RP_OTHER_PEERS)
			rp_buf_add_number(&line, pair->receiver);
		rp_buf_addc(&line, ',');
		rp_buf_add_number(&line, pair->sent.messages);
		rp_buf_addc(&line, ',');
		rp_buf_add_number(&line, pair->sent.bytes);
		rp_buf_addc(&line, '\n');
		rp_write_buf(out, &line);
	}
	rp_buf_free(&line);
}
