/*
 * A signature is a polynomial hash of a sequence of basic types. Those of two sequences give that
 * of their concatenation, so a type is never flattened.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "wrappers/signatures.h"
#include "wrappers/word_table.h"

#define PRIME ((UINT64_C(1) << 61) - 1)
#define BASE UINT64_C(0x12b9b0a1cd3f5e77)

enum { WORD_SIZE = sizeof(((struct rp_map_typed *)0)->type), DEEPEST = 32, MOST_TYPED = 1 << 16 };

struct rp_signature {
	uint64_t hash, power; /* the second is BASE to the length */
	int64_t size;
	bool any;
	char basic[WORD_SIZE]; /* the name of its only basic type, or empty */
};

/* What MPI_Type_get_contents gives. Block lengths are in LARGE if the type has large counts. */
struct contents {
	int64_t int_count, address_count, large_count, type_count;
	int *ints;
	int64_t *large;
	void *types;
};

static const struct rp_signature empty = {.power = 1}, any = {.power = 1, .size = 1, .any = true};
static struct rp_word_table signatures, typed;

static uint64_t
times(uint64_t a, uint64_t b)
{
	return (uint64_t)((__uint128_t)a * b % PRIME);
}

static struct rp_signature
concatenate(struct rp_signature a, struct rp_signature b)
{
	if (!a.size || !b.size)
		return a.size ? a : b;
	if (strcmp(a.basic, b.basic) != 0)
		a.basic[0] = '\0';
	a.hash = (times(a.hash, b.power) + b.hash) % PRIME;
	a.power = times(a.power, b.power);
	a.size += b.size;
	a.any |= b.any;
	return a;
}

static struct rp_signature
repeat(struct rp_signature part, int64_t count)
{
	struct rp_signature whole = empty;

	for (; count > 0; count /= 2) {
		if (count % 2)
			whole = concatenate(whole, part);
		if (count > 1)
			part = concatenate(part, part);
	}
	return whole;
}

static struct rp_signature
basic(const char *name, int64_t size)
{
	struct rp_signature signature = {rp_hash(rp_str(name)) % PRIME, BASE, size, false, ""};

	snprintf(signature.basic, sizeof(signature.basic), "%.*s", WORD_SIZE - 1, name);
	return signature;
}

/* The types for MPI_MINLOC are pairs. */
static struct rp_signature
of_named(rp_word type, int64_t size)
{
	static const char *const pairs[][3] = {
	    {"MPI_2INT", "MPI_INT", "MPI_INT"},
	    {"MPI_SHORT_INT", "MPI_SHORT", "MPI_INT"},
	    {"MPI_LONG_INT", "MPI_LONG", "MPI_INT"},
	    {"MPI_FLOAT_INT", "MPI_FLOAT", "MPI_INT"},
	    {"MPI_DOUBLE_INT", "MPI_DOUBLE", "MPI_INT"},
	    {"MPI_LONG_DOUBLE_INT", "MPI_LONG_DOUBLE", "MPI_INT"},
	    {"MPI_2INTEGER", "MPI_INTEGER", "MPI_INTEGER"},
	    {"MPI_2REAL", "MPI_REAL", "MPI_REAL"},
	    {"MPI_2DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION", "MPI_DOUBLE_PRECISION"},
	};
	char name[RP_MPI_NAME_SIZE] = "";
	int length = 0;

	if (type == rp_mpi.abi.byte || type == rp_mpi.abi.packed ||
	    rp_mpi.Type_get_name(type, name, &length) || strncmp(name, "MPI_", 4) != 0)
		return any;
	for (size_t i = 0; i < RP_COUNT(pairs); i++)
		if (strcmp(name, pairs[i][0]) == 0) {
			int64_t second =
			    strcmp(pairs[i][2], "MPI_INT") ? size / 2 : (int)sizeof(int);

			return concatenate(basic(pairs[i][1], size - second),
			                   basic(pairs[i][2], second));
		}
	return basic(name, size);
}

static bool
get_envelope(rp_word type, struct contents *contents)
{
	int ints = 0, addresses = 0, types = 0, combiner, error;

	*contents = (struct contents){0};
	if (rp_mpi.Type_get_envelope_c)
		return !rp_mpi.Type_get_envelope_c(type, &contents->int_count,
		                                   &contents->address_count, &contents->large_count,
		                                   &contents->type_count, &combiner);
	error = rp_mpi.Type_get_envelope(type, &ints, &addresses, &types, &combiner);
	*contents =
	    (struct contents){.int_count = ints, .address_count = addresses, .type_count = types};
	return !error;
}

/* If it succeeds, the caller frees CONTENTS->large, and the types that are derived. */
static bool
get_contents(rp_word type, struct contents *c)
{
	rp_word *addresses;

	if (!(c->large = calloc(c->large_count + c->address_count + c->type_count + c->int_count,
	                        sizeof(int64_t))))
		return false;
	addresses = (rp_word *)(c->large + c->large_count);
	c->types = addresses + c->address_count;
	c->ints = (int *)(addresses + c->address_count + c->type_count);
	if (!(rp_mpi.Type_get_contents_c
	          ? rp_mpi.Type_get_contents_c(type, c->int_count, c->address_count, c->large_count,
	                                       c->type_count, c->ints, addresses, c->large,
	                                       c->types)
	          : rp_mpi.Type_get_contents(type, (int)c->int_count, (int)c->address_count,
	                                     (int)c->type_count, c->ints, addresses, c->types)))
		return true;
	free(c->large);
	return false;
}

/*
 * Only a struct is made of several types; every other derived type repeats one. With DEPTH above 0,
 * TYPE is a copy that MPI has made for us.
 */
static struct rp_signature
of_type(rp_word type, int depth) /* NOLINT(misc-no-recursion): the depth is bounded */
{
	struct rp_signature whole = empty;
	struct contents contents;
	int64_t size = 0;

	if (rp_mpi.Type_size_x(type, &size) || !get_envelope(type, &contents))
		return any;
	if (!contents.type_count)
		return !size ? empty : contents.int_count ? any : of_named(type, size);
	if (depth == DEEPEST || !get_contents(type, &contents)) {
		whole = any;
	} else {
		for (int64_t i = 0; i < contents.type_count; i++) {
			struct rp_signature part =
			    of_type(rp_handle_at(contents.types, i), depth + 1);
			int64_t count = contents.type_count == 1 ? size / RP_MAX(part.size, 1)
			                : contents.large_count   ? contents.large[i + 1]
			                                         : contents.ints[i + 1];

			whole = concatenate(whole, repeat(part, count));
		}
		free(contents.large);
	}
	if (depth)
		rp_mpi.Type_free(&type);
	return whole;
}

RP_RARE const struct rp_signature *
rp_signature_of(rp_word type)
{
	struct rp_signature signature, *kept = NULL;
	struct rp_word_slot *slot;

	if (!rp_handle_is_valid(rp_handle(type), rp_mpi.abi.no_type))
		return NULL;
	signature = of_type(rp_handle(type), 0);
	if (signature.any || !signature.size)
		return NULL;
	rp_mpi_lock();
	slot = rp_word_put(
	    &signatures,
	    (signature.basic[0] ? rp_hash(rp_str(signature.basic)) : signature.hash) | 1);
	if (slot && !slot->value && (kept = malloc(sizeof(*kept)))) {
		*kept = signature;
		slot->value = (uintptr_t)kept;
	}
	kept = slot ? (struct rp_signature *)slot->value : NULL;
	rp_mpi_unlock();
	return kept;
}

RP_RARE bool
rp_signature_is_uniform(const struct rp_signature *signature)
{
	return signature && signature->basic[0];
}

/* A name for BYTES of such data, or none if they match any. So does a part of a struct. */
static void
name_data(char word[WORD_SIZE], const struct rp_signature *signature, int64_t bytes)
{
	memset(word, 0, WORD_SIZE);
	if (bytes == 0)
		snprintf(word, WORD_SIZE, "empty");
	else if (rp_signature_is_uniform(signature))
		snprintf(word, WORD_SIZE, "%s", signature->basic);
	else if (signature && bytes > 0 && bytes % signature->size == 0)
		snprintf(word, WORD_SIZE, "mixed-%016" PRIx64,
		         repeat(*signature, bytes / signature->size).hash);
}

RP_RARE bool
rp_signatures_differ(const struct rp_signature *a, const struct rp_signature *b, int64_t bytes)
{
	char first[WORD_SIZE], second[WORD_SIZE];

	name_data(first, a, bytes);
	name_data(second, b, bytes);
	return first[0] && second[0] && strcmp(first, second) != 0;
}

static rp_ref
add_typed(uint64_t hash, const struct rp_map_typed *model)
{
	struct rp_map *map = rp_probe_at(0);
	struct rp_word_slot *slot = typed.count < MOST_TYPED ? rp_word_add(&typed, hash) : NULL;
	rp_ref ref = slot ? rp_probe_take(RP_PART_TYPES, sizeof(*model)) : 0;
	struct rp_map_typed *record = rp_probe_at(ref);

	if (!ref) {
		rp_word_delete(&typed, slot);
		rp_probe_drop(RP_PART_TYPES);
		return 0;
	}
	*record = *model;
	record->older = map->typed;
	map->typed = ref;
	return slot->value = ref;
}

RP_RARE rp_ref
rp_count_typed(const struct rp_typed_use *use)
{
	struct rp_map_typed model, *record;
	const struct rp_word_slot *slot;
	uint64_t hash;
	rp_ref ref;

	memset(&model, 0, sizeof(model)); /* The padding is hashed too. */
	model.comm = use->comm->key;
	model.peer = use->message.peer;
	model.tag = use->message.tag;
	model.node = use->node;
	model.kind = use->kind;
	name_data(model.type, use->signature, use->message.bytes);
	hash = rp_hash((struct rp_str){(const char *)&model, sizeof(model)}) | 1;
	model.first = use->number;
	rp_mpi_lock();
	if ((ref = (slot = rp_word_get(&typed, hash)) ? slot->value : add_typed(hash, &model))) {
		record = rp_probe_at(ref);
		record->order += rp_mix(use->number, 0);
		record->count++;
	}
	rp_mpi_unlock();
	return ref;
}
