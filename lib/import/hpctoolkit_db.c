/* HPCToolkit databases: traces as samples, or else profiles as profs. */
#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "import/common.h"
#include "import/hpctoolkit_meta.h"
#include "import/input.h"

enum { SAMPLE_SIZE = 12, VALUE_SIZE = 10, INDEX_SIZE = 12, PART_SIZE = 16 };

/* A profile or a trace, and whose it is. */
struct thread {
	struct rp_id id;
	uint64_t at;
};

struct cost {
	double amount;
	uint32_t node;
};

struct database {
	struct rp_import *import;
	struct rp_hpc_meta meta;
	struct rp_hpcdb profiles, traces;
	RP_ARRAY(struct thread) threads;
	RP_ARRAY(struct cost) costs;
	struct rp_buf id, path;
};

static bool
is_damaged(const struct database *self)
{
	return self->meta.db.damaged || self->profiles.damaged || self->traces.damaged;
}

/* A node's logical id is arbitrary here, so it is left for idtuple-normalize to give. */
static struct rp_id
read_tuple(struct database *self, uint64_t profile)
{
	struct rp_hpcdb *db = &self->profiles;
	uint64_t tuple = rp_hpcdb_array(db, profile + 32, 1, 8, 8).start,
	         count = rp_hpcdb_number(db, tuple, 2);
	struct rp_id id = {0};

	for (uint64_t at = tuple + 8; count-- && !is_damaged(self); at += PART_SIZE) {
		enum rp_part part = rp_hpc_part(&self->meta, rp_hpcdb_number(db, at, 1));
		uint64_t logical = rp_hpcdb_number(db, at + 4, 4);

		if (part == RP_PARTS || logical > INT32_MAX)
			rp_hpcdb_damage(db, at, "an id tuple has %s",
			                part == RP_PARTS ? "a part of an unknown kind"
			                                 : "a number above 2147483647");
		else if (rp_hpcdb_number(db, at + 2, 2) & 1)
			rp_id_set_physical(&id, part,
			                   part == RP_NODE ? RP_UNNUMBERED : (int32_t)logical,
			                   rp_hpcdb_number(db, at + 8, 8));
		else
			rp_id_set(&id, part, (int32_t)logical);
	}
	if (!id.part[RP_RANK].present && self->import->rank >= 0)
		rp_id_set(&id, RP_RANK, self->import->rank);
	return id;
}

static const struct rp_hpc_context *
context_of(const struct database *self, uint64_t id)
{
	uint32_t key = (uint32_t)id;

	return rp_table_get(self->meta.contexts, RP_KEY(key));
}

static struct rp_hpcdb_array
samples_of(struct database *self, uint64_t header)
{
	struct rp_hpcdb *db = &self->traces;
	uint64_t start = rp_hpcdb_number(db, header + 8, 8),
	         end = rp_hpcdb_number(db, header + 16, 8);

	if (end < start || (end - start) % SAMPLE_SIZE)
		rp_hpcdb_damage(db, header, "a trace does not hold whole samples");
	return rp_hpcdb_array(db, header + 8, (end - start) / SAMPLE_SIZE, SAMPLE_SIZE,
	                      SAMPLE_SIZE);
}

static struct rp_str
path_of(struct database *self, uint32_t node)
{
	rp_tree_path(self->meta.paths, node, &self->path);
	return rp_end_at_mpi_call(self->import, &self->path);
}

static bool
write_trace(struct database *self, const struct thread *thread)
{
	struct rp_hpcdb *db = &self->traces;
	struct rp_hpcdb_array samples = samples_of(self, thread->at);
	struct rp_fields sample = {
	    .kind = RP_SAMPLE, .timed = true, .valued = true, .id = rp_buf_str(&self->id)};

	for (uint64_t i = 0, last = 0; i < samples.count; i++) {
		uint64_t time = rp_hpcdb_number(db, rp_hpcdb_element(samples, i), 8);

		if (time > INT64_MAX)
			return rp_hpcdb_damage(db, rp_hpcdb_element(samples, i),
			                       "a time is out of range");
		sample.valued &= time >= last;
		last = time;
	}
	for (uint64_t i = 0; i < samples.count; i++) {
		uint64_t at = rp_hpcdb_element(samples, i), id = rp_hpcdb_number(db, at + 8, 4);
		const struct rp_hpc_context *context = context_of(self, id);

		if (id && !context)
			return rp_hpcdb_damage(
			    db, at, "a sample is in context %" PRIu64 ", which meta.db lacks", id);
		sample.time = (int64_t)rp_hpcdb_number(db, at, 8);
		sample.value = i + 1 < samples.count
		                   ? (int64_t)rp_hpcdb_number(db, at + SAMPLE_SIZE, 8) - sample.time
		                   : 0;
		sample.path = path_of(self, id ? context->node : RP_ROOT);
		if (!rp_write_fields(self->import->out, &sample))
			return false;
	}
	return true;
}

/* The value of METRIC among those from FIRST to END; a missing one is zero. */
static double
value_of(struct rp_hpcdb *db, struct rp_hpcdb_array values, uint64_t first, uint64_t end,
         int32_t metric)
{
	for (uint64_t i = first; i < end; i++) {
		uint64_t at = rp_hpcdb_element(values, i), bits;
		double value;

		if (rp_hpcdb_number(db, at, 2) != (uint64_t)metric)
			continue;
		bits = rp_hpcdb_number(db, at + 2, 8);
		memcpy(&value, &bits, sizeof(value));
		return isfinite(value) && value >= 0
		           ? value
		           : rp_hpcdb_damage(db, at, "a value is negative or not finite");
	}
	return 0;
}

/*
 * Point values mostly sit on contexts that meta.db omits, so a context's own cost is its value in
 * a wider scope less that of its children there. Returns the whole thread's cost, if it is stored.
 */
static double
collect_costs(struct database *self, uint64_t profile, const struct rp_hpc_metric *metric)
{
	struct rp_hpcdb *db = &self->profiles;
	struct rp_hpcdb_array values =
	    rp_hpcdb_array(db, profile + 8, rp_hpcdb_number(db, profile, 8), VALUE_SIZE, 1);
	struct rp_hpcdb_array indices =
	    rp_hpcdb_array(db, profile + 24, rp_hpcdb_number(db, profile + 16, 4), INDEX_SIZE, 1);
	enum rp_hpc_scope scope = RP_HPC_FUNCTION;
	double whole = 0;

	while (scope > RP_HPC_POINT && metric->ids[scope] < 0)
		scope--;
	for (uint64_t i = 0; i < indices.count && !db->damaged; i++) {
		uint64_t at = rp_hpcdb_element(indices, i), id = rp_hpcdb_number(db, at, 4),
		         first = rp_hpcdb_number(db, at + 4, 8);
		uint64_t end = i + 1 < indices.count ? rp_hpcdb_number(db, at + INDEX_SIZE + 4, 8)
		                                     : values.count;
		const struct rp_hpc_context *context = context_of(self, id);
		double value;

		if (first > end || end > values.count)
			return rp_hpcdb_damage(db, at,
			                       "a context's values lie outside their array");
		if (id == 0)
			whole = value_of(db, values, first, end, metric->ids[RP_HPC_EXECUTION]);
		if (!context || (value = value_of(db, values, first, end, metric->ids[scope])) == 0)
			continue;
		*RP_PUSH(self->costs) = (struct cost){value, context->node};
		if (context->parent &&
		    (scope == RP_HPC_EXECUTION || (scope == RP_HPC_FUNCTION && context->is_nested)))
			*RP_PUSH(self->costs) = (struct cost){-value, context->parent->node};
	}
	return whole;
}

static int
compare_costs(const void *a, const void *b, void *unused)
{
	const struct cost *x = a, *y = b;

	(void)unused;
	return x->node != y->node ? RP_COMPARE(x->node, y->node) : RP_COMPARE(x->amount, y->amount);
}

/* Rounds the running sum rather than each value, so that the thread's total stays right. */
static bool
write_metric(struct database *self, const struct thread *thread, const struct rp_hpc_metric *metric)
{
	struct rp_fields prof = {.kind = RP_PROF,
	                         .valued = true,
	                         .id = rp_buf_str(&self->id),
	                         .attrs = rp_buf_str(&metric->attrs)};
	long double sum = 0, whole;
	rp_sum written = 0;

	self->costs.n = 0;
	whole = collect_costs(self, thread->at, metric);
	rp_sort(self->costs.v, self->costs.n, sizeof(struct cost), compare_costs, NULL);
	*RP_PUSH(self->costs) =
	    (struct cost){0, rp_tree_child(self->meta.paths, RP_ROOT, RP_STR(RP_UNNAMED))};
	for (size_t i = 0, last = self->costs.n - 1; i <= last && !is_damaged(self); i++) {
		sum += self->costs.v[i].amount;
		if (i + 1 < last && self->costs.v[i + 1].node == self->costs.v[i].node)
			continue;
		if (i == last &&
		    whole > sum * (1 + 1e-9)) /* Cost in no known context is still cost. */
			sum = whole;
		if (sum * metric->scale - (long double)written >= 0x1p63L - 1)
			return rp_hpcdb_damage(&self->profiles, thread->at,
			                       "a value does not fit 64 bits");
		if (sum < 0 || (prof.value = (rp_sum)(sum * metric->scale + 0.5L) - written) <= 0)
			continue;
		written += prof.value;
		prof.path = path_of(self, self->costs.v[i].node);
		if (!rp_write_fields(self->import->out, &prof))
			return false;
	}
	return true;
}

static bool
write_profile(struct database *self, const struct thread *thread)
{
	for (size_t i = 0; i < self->meta.metrics.n; i++)
		if (!write_metric(self, thread, &self->meta.metrics.v[i]))
			return false;
	return true;
}

static bool
is_summary(struct database *self, struct rp_hpcdb_array profiles, uint64_t index)
{
	return index == 0 ||
	       (profiles.stride > 40 &&
	        rp_hpcdb_number(&self->profiles, rp_hpcdb_element(profiles, index) + 40, 4) & 1);
}

static void
list_traces(struct database *self, struct rp_hpcdb_array profiles)
{
	struct rp_hpcdb_array traces = rp_hpcdb_section_array(&self->traces, 0, 24);

	for (uint64_t i = 0; i < traces.count && !is_damaged(self); i++) {
		uint64_t at = rp_hpcdb_element(traces, i),
		         index = rp_hpcdb_number(&self->traces, at, 4);

		if (index >= profiles.count || is_summary(self, profiles, index))
			rp_hpcdb_damage(&self->traces, at,
			                "a trace is of profile %" PRIu64 ", which is not a thread",
			                index);
		else if (samples_of(self, at).count)
			*RP_PUSH(self->threads) = (struct thread){
			    read_tuple(self, rp_hpcdb_element(profiles, index)), at};
	}
}

static void
list_profiles(struct database *self, struct rp_hpcdb_array profiles)
{
	for (uint64_t i = 0; i < profiles.count && !is_damaged(self); i++)
		if (!is_summary(self, profiles, i))
			*RP_PUSH(self->threads) =
			    (struct thread){read_tuple(self, rp_hpcdb_element(profiles, i)),
			                    rp_hpcdb_element(profiles, i)};
}

static int
compare_threads(const void *a, const void *b, void *unused)
{
	const struct thread *x = a, *y = b;
	int order = rp_id_compare(&x->id, &y->id);

	(void)unused;
	return order ? order : RP_COMPARE(x->at, y->at);
}

static bool
write_threads(struct database *self)
{
	struct rp_hpcdb_array profiles = rp_hpcdb_section_array(&self->profiles, 0, 40);
	bool traced, ok = true;

	if (self->traces.bytes && !is_damaged(self))
		list_traces(self, profiles);
	if (!(traced = self->threads.n > 0))
		list_profiles(self, profiles);
	rp_sort(self->threads.v, self->threads.n, sizeof(struct thread), compare_threads, NULL);
	for (size_t i = 0; ok && i < self->threads.n && !is_damaged(self); i++) {
		self->id.n = 0;
		rp_id_format(&self->id, &self->threads.v[i].id);
		ok = (traced ? write_trace : write_profile)(self, &self->threads.v[i]);
	}
	return ok && !is_damaged(self);
}

bool
rp_import_hpctoolkit(struct rp_import *import)
{
	struct database self = {.import = import};
	char *directory, *traces;
	bool ok;

	if (!rp_input_is_named(import, "an HPCToolkit database"))
		return false;
	directory = rp_input_directory(import);
	traces = rp_format("%s/trace.db", directory);
	ok = rp_hpcdb_is_current(directory) &&
	     rp_hpc_meta_open(&self.meta, directory, import->options->loops) &&
	     rp_hpcdb_open(&self.profiles, directory, "profile.db", "prof", "_prof.db") &&
	     (import->options->profile || access(traces, F_OK) != 0 ||
	      rp_hpcdb_open(&self.traces, directory, "trace.db", "trce", "trace.db")) &&
	     write_threads(&self);
	rp_hpc_meta_close(&self.meta);
	rp_hpcdb_close(&self.profiles);
	rp_hpcdb_close(&self.traces);
	rp_buf_free(&self.id);
	rp_buf_free(&self.path);
	free(self.threads.v);
	free(self.costs.v);
	free(traces);
	free(directory);
	return ok;
}
