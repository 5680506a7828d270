/*
 * otf2-archive DIRECTORY NAME: writes, with the OTF2 library, the archive that stdin describes.
 *
 *	clock TICKS-A-SECOND OFFSET
 *	thread LOCATION PROCESS          gpu LOCATION PROCESS
 *	world LOCATION...                comm REF RANK...         inter REF COMM COMM
 *	LOCATION TICKS enter|leave|call|return NAME               (the last two are a compiler's)
 *	LOCATION TICKS send|isend|recv|irecv PEER COMM TAG BYTES
 *	LOCATION TICKS post
 *	LOCATION TICKS collective ROOT COMM 0 BYTES
 *
 * As in EZTrace's archives, references are sparse, each location has its own for a region, MPI's
 * regions are not marked, and the group 0 is defined twice.
 */
#include <stdio.h>

#include "import/otf2defs.h"

#ifndef RP_READS_OTF2
int
main(void)
{
	fputs("otf2-archive: built without OTF2 3\n", stderr);
	return 2;
}
#else
#include "base/hashtable.h"

enum { MOST_WORDS = 64, SPARSE = 1000003, GPU_GROUPS = 1000 };

struct location {
	uint64_t ref;
	uint32_t process;
	bool is_gpu;
};

static OTF2_Archive *archive;
static OTF2_GlobalDefWriter *definitions;
static struct rp_table *regions, *processes;
static RP_ARRAY(struct location) locations;

static OTF2_FlushType
always_flush(void *context, OTF2_FileType type, OTF2_LocationRef location, void *caller, bool final)
{
	(void)context, (void)type, (void)location, (void)caller, (void) final;
	return OTF2_FLUSH;
}

static uint32_t
string(const char *text)
{
	static uint32_t next;

	OTF2_GlobalDefWriter_WriteString(definitions, next, text);
	return next++;
}

static uint32_t
region(uint64_t location, const char *name, bool is_function)
{
	char *key = rp_format("%llu %s", (unsigned long long)location, name);
	bool fresh;
	uint32_t ref = rp_table_index(rp_table_put(regions, rp_str(key), &fresh)) * SPARSE;

	free(key);
	if (fresh) {
		uint32_t text = string(name), file = string("/src/app.c");

		OTF2_GlobalDefWriter_WriteRegion(
		    definitions, ref, text, text, text, OTF2_REGION_ROLE_FUNCTION,
		    is_function ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_USER, 0, file,
		    is_function ? 7 : 0, 0);
	}
	return ref;
}

static uint32_t
read_numbers(const char *text, uint64_t *numbers)
{
	uint32_t count = 0;

	for (char *end; count < MOST_WORDS; text = end, count++)
		if (numbers[count] = strtoull(text, &end, 10), end == text)
			break;
	return count;
}

static void
write_event(uint64_t location, uint64_t ticks, struct rp_str what, const char *rest)
{
	OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, location);
	uint64_t n[MOST_WORDS] = {0};

	read_numbers(rest, n);
	if (rp_str_among(what, "enter call"))
		OTF2_EvtWriter_Enter(out, NULL, ticks, region(location, rest, *what.p == 'c'));
	else if (rp_str_among(what, "leave return"))
		OTF2_EvtWriter_Leave(out, NULL, ticks, region(location, rest, *what.p == 'r'));
	else if (rp_str_is(what, "send"))
		OTF2_EvtWriter_MpiSend(out, NULL, ticks, n[0], n[1], n[2], n[3]);
	else if (rp_str_is(what, "isend"))
		OTF2_EvtWriter_MpiIsend(out, NULL, ticks, n[0], n[1], n[2], n[3], 1);
	else if (rp_str_is(what, "recv"))
		OTF2_EvtWriter_MpiRecv(out, NULL, ticks, n[0], n[1], n[2], n[3]);
	else if (rp_str_is(what, "irecv"))
		OTF2_EvtWriter_MpiIrecv(out, NULL, ticks, n[0], n[1], n[2], n[3], 1);
	else if (rp_str_is(what, "post"))
		OTF2_EvtWriter_MpiIrecvRequest(out, NULL, ticks, 1);
	else
		OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, ticks, OTF2_COLLECTIVE_OP_BCAST, n[1],
		                                n[0], n[3], 0);
}

static void
write_comm(uint32_t ref, const char *name, uint32_t count, const uint64_t *ranks)
{
	uint32_t text = string(name);

	OTF2_GlobalDefWriter_WriteGroup(definitions, ref, text, OTF2_GROUP_TYPE_COMM_GROUP,
	                                OTF2_PARADIGM_MPI, 0, count, ranks);
	OTF2_GlobalDefWriter_WriteComm(definitions, ref, text, ref, OTF2_UNDEFINED_COMM, 0);
}

static void
write_definition(struct rp_str what, const char *rest)
{
	uint64_t n[MOST_WORDS] = {0};
	uint32_t count = read_numbers(rest, n);

	if (rp_str_is(what, "clock")) {
		OTF2_GlobalDefWriter_WriteClockProperties(definitions, n[0], n[1], 1,
		                                          OTF2_UNDEFINED_TIMESTAMP);
	} else if (rp_str_is(what, "world")) {
		OTF2_GlobalDefWriter_WriteGroup(definitions, 0, string(""),
		                                OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
		                                0, count, n);
		for (uint32_t i = 0; i < count; i++)
			n[i] = i;
		write_comm(0, "MPI_COMM_WORLD", count, n);
	} else if (rp_str_is(what, "comm")) {
		write_comm(n[0], "split", count - 1, n + 1);
	} else if (rp_str_is(what, "inter")) {
		OTF2_GlobalDefWriter_WriteInterComm(definitions, n[0], string("inter"), n[1], n[2],
		                                    0, 0);
	} else {
		*RP_PUSH(locations) = (struct location){n[0], n[1], rp_str_is(what, "gpu")};
	}
}

static void
write_location(const struct location *location)
{
	OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, location->ref);
	uint32_t group = location->process + (location->is_gpu ? GPU_GROUPS : 0);
	uint64_t count = 0;
	bool fresh;

	OTF2_EvtWriter_GetNumberOfEvents(events, &count);
	OTF2_Archive_CloseEvtWriter(archive, events);
	OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, location->ref));
	rp_table_put(processes, RP_KEY(group), &fresh);
	if (fresh)
		OTF2_GlobalDefWriter_WriteLocationGroup(
		    definitions, group, 0,
		    location->is_gpu ? OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
		                     : OTF2_LOCATION_GROUP_TYPE_PROCESS,
		    0, location->is_gpu ? location->process : OTF2_UNDEFINED_LOCATION_GROUP);
	OTF2_GlobalDefWriter_WriteLocation(definitions, location->ref, 0,
	                                   location->is_gpu ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
	                                                    : OTF2_LOCATION_TYPE_CPU_THREAD,
	                                   count, group);
}

static void
read_script(void)
{
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		struct rp_str rest = {line, strcspn(line, "\n")}, first, what;
		uint64_t n[MOST_WORDS];

		line[rest.n] = '\0';
		first = rp_str_cut(&rest, ' ');
		if (read_numbers(line, n) < 2) {
			write_definition(first, rest.p);
			continue;
		}
		rp_str_cut(&rest, ' ');
		what = rp_str_cut(&rest, ' ');
		write_event(n[0], n[1], what, rest.p);
	}
}

int
main(int argc, char **argv)
{
	static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
	uint32_t host;

	if (argc != 3 ||
	    !(archive = OTF2_Archive_Open(argv[1], argv[2], OTF2_FILEMODE_WRITE, 1 << 20, 1 << 22,
	                                  OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE)))
		return 2;
	regions = rp_table_create(0);
	processes = rp_table_create(0);
	OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_OpenEvtFiles(archive);
	OTF2_Archive_OpenDefFiles(archive);
	definitions = OTF2_Archive_GetGlobalDefWriter(archive);
	host = string("nid001");
	OTF2_GlobalDefWriter_WriteSystemTreeNode(definitions, 0, host, string("node"),
	                                         OTF2_UNDEFINED_SYSTEM_TREE_NODE);
	read_script();
	for (size_t i = 0; i < locations.n; i++)
		write_location(&locations.v[i]);
	OTF2_Archive_CloseEvtFiles(archive);
	OTF2_Archive_CloseDefFiles(archive);
	return OTF2_Archive_Close(archive) == OTF2_SUCCESS ? 0 : 2;
}
#endif
