/* Names the MPI call in which a thread dies, and the argument that an error or a fault is about. */
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "probe/current_call.h"
#include "probe/fatal.h"

/* A fault this far from the start of a buffer is taken to be in it. */
enum { WIDEST_ELEMENT = 32, SLACK = 4096 };

static void
add_text(struct rp_death_note *note, const char *text)
{
	strncat(note->argument, text, sizeof(note->argument) - strlen(note->argument) - 1);
}

/* Without printf, which is not safe in a signal handler. */
static void
add_digits(struct rp_death_note *note, uint64_t number, unsigned base)
{
	char digits[24] = {0}, *first = digits + sizeof(digits) - 1;

	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	add_text(note, first);
}

static void
name_number(struct rp_death_note *note, const char *name, int number)
{
	add_text(note, name);
	add_text(note, number < 0 ? "=-" : "=");
	add_digits(note, (uint64_t)llabs(number), 10);
}

static void
name_address(struct rp_death_note *note, const char *name, rp_word address)
{
	add_text(note, name);
	add_text(note, "=0x");
	add_digits(note, (uint64_t)address, 16);
}

static void
name_handle(struct rp_death_note *note, const char *name, rp_word argument, rp_word null,
            const char *null_name)
{
	if (rp_handle(argument) != null) {
		name_address(note, name, rp_handle(argument));
		return;
	}
	add_text(note, name);
	add_text(note, "=");
	add_text(note, null_name);
}

static bool
has_plain_count(const struct rp_mpi_call *row)
{
	return row->count && (row->spread == RP_ONCE || row->spread == RP_TO_EACH);
}

/* Where the second side of an exchange or a collective has its count, or 0. Its buffer stands
 * before. */
static int
other_count(const struct rp_mpi_call *row)
{
	if (row->act == RP_EXCHANGES && row->source == row->count + 7)
		return row->count + 5;
	return row->in_place && row->spread != RP_OWN_ENTRY ? row->in_place : 0;
}

static bool
holds_address(const struct rp_death_note *note, rp_word buffer, rp_word count)
{
	return (int)count > 0 &&
	       note->address - (uint64_t)buffer < (uint64_t)(int)count * WIDEST_ELEMENT + SLACK;
}

/* Of several buffers, the one that starts closest before the address. */
static void
name_faulting_buffer(struct rp_death_note *note, const struct rp_mpi_call *row, const rp_word *args)
{
	int other = other_count(row), best = 0;
	const int sides[][2] = {{row->count - 1, row->count},
	                        {row->op && row->count == 3, row->count},
	                        {other - 1, other}};

	for (size_t i = 0; i < RP_COUNT(sides); i++)
		if (sides[i][0] > 0 && holds_address(note, args[sides[i][0]], args[sides[i][1]]) &&
		    (!best || (uint64_t)args[sides[i][0]] > (uint64_t)args[best]))
			best = sides[i][0];
	if (best)
		name_address(note,
		             !other && !(row->op && row->count == 3) ? "buf"
		             : best == 1                             ? "sendbuf"
		                                                     : "recvbuf",
		             args[best]);
}

static void
name_peer(struct rp_death_note *note, const struct rp_mpi_call *row, const rp_word *args)
{
	int dest = (int)args[row->peer];

	name_number(note, row->act == RP_RECEIVES ? "source" : row->window ? "rank" : "dest", dest);
	if (row->source)
		name_number(note, ",source", (int)args[row->source]);
}

static void
name_tag(struct rp_death_note *note, const struct rp_mpi_call *row, const rp_word *args)
{
	name_number(note, row->source ? "sendtag" : "tag", (int)args[row->tag]);
	if (row->source)
		name_number(note, ",recvtag", (int)args[row->source + 1]);
}

/* The classes of errors differ between MPIs, but their texts all have these words. */
static void
name_bad_argument(struct rp_death_note *note, const struct rp_mpi_call *row, const rp_word *args)
{
	int other = has_plain_count(row) ? other_count(row) : 0;
	int count = !has_plain_count(row)                 ? 0
	            : other && (int)args[row->count] >= 0 ? other
	                                                  : row->count;

#define SAYS(words) strcasestr(note->error, words)
	if (SAYS("invalid rank") && row->peer)
		name_peer(note, row, args);
	else if (SAYS("invalid root") && row->root)
		name_number(note, "root", (int)args[row->root]);
	else if (SAYS("invalid tag") && row->tag)
		name_tag(note, row, args);
	else if (count && ((SAYS("invalid count") && (int)args[count] < 0) ||
	                   (SAYS("truncated") && row->act != RP_JOINS)))
		name_number(note, "count", (int)args[count]);
	else if (SAYS("invalid buffer") && count && !other && !row->op)
		name_address(note, "buf", args[count - 1]);
	else if (SAYS("invalid datatype") && count && !other)
		name_handle(note, "datatype", args[count + 1], rp_mpi.abi.no_type,
		            "MPI_DATATYPE_NULL");
	else if (SAYS("invalid communicator") && row->comm && !row->frees)
		name_handle(note, "comm", args[row->comm], rp_mpi.abi.no_comm, "MPI_COMM_NULL");
}

bool
rp_fatal_name_call(struct rp_death_note *note)
{
	const rp_word *args;
	const struct rp_mpi_call *row = rp_current_call(&args);

	if (!row)
		return false;
	strncpy(note->call, row->name + strlen("MPI_"), sizeof(note->call) - 1);
	if (note->cause == RP_CAUSE_ERROR)
		name_bad_argument(note, row, args);
	else if ((note->signal == SIGSEGV || note->signal == SIGBUS) && note->signal_code > 0 &&
	         has_plain_count(row))
		name_faulting_buffer(note, row, args);
	return true;
}
