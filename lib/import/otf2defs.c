/* Opens an OTF2 archive and reads its global definitions. */
#include "import/otf2defs.h"

#ifdef RP_READS_OTF2
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/hashtable.h"
#include "calltree/frame_names.h"

/* The library's callbacks have many more parameters than we need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

struct process {
	uint32_t node, creator;
	int32_t rank;
	bool has_rank;
};

static OTF2_ErrorCode __attribute__((format(printf, 6, 0)))
on_error(void *context, const char *file, uint64_t line, const char *function, OTF2_ErrorCode code,
         const char *format, va_list args)
{
	struct rp_buf *first_error = &((struct rp_otf2 *)context)->first_error;

	if (code <= OTF2_SUCCESS || first_error->n)
		return code;
	rp_buf_printf(first_error, "%s: ", OTF2_Error_GetDescription(code));
	if (format)
		rp_buf_vprintf(first_error, format, args);
	return code;
}

static OTF2_CallbackCode
on_clock(void *context, uint64_t resolution, uint64_t offset, uint64_t length, uint64_t date)
{
	struct rp_otf2 *self = context;

	self->ticks_a_second = resolution;
	self->first_tick = offset;
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_string(void *context, OTF2_StringRef ref, const char *text)
{
	struct rp_otf2 *self = context;

	*(struct rp_str *)rp_table_put(self->strings, RP_KEY(ref), NULL) =
	    rp_arena_copy(&self->arena, rp_str(text));
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_node(void *context, OTF2_SystemTreeNodeRef ref, OTF2_StringRef name, OTF2_StringRef class,
        OTF2_SystemTreeNodeRef parent)
{
	struct rp_otf2 *self = context;

	if (rp_str_is(rp_otf2_string(self, class), "node"))
		*(struct rp_str *)rp_table_put(self->nodes, RP_KEY(ref), NULL) =
		    rp_otf2_string(self, name);
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_process(void *context, OTF2_LocationGroupRef ref, OTF2_StringRef name,
           OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node, OTF2_LocationGroupRef creator)
{
	struct rp_otf2 *self = context;

	*(struct process *)rp_table_put(self->processes, RP_KEY(ref), NULL) = (struct process){
	    .node = node, .creator = type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR ? creator : ref};
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_location(void *context, OTF2_LocationRef ref, OTF2_StringRef name, OTF2_LocationType type,
            uint64_t events, OTF2_LocationGroupRef group)
{
	struct rp_otf2 *self = context;

	if (type != OTF2_LOCATION_TYPE_METRIC)
		*RP_PUSH(self->locations) = (struct rp_otf2_location){
		    ref, events, .is_gpu = type == OTF2_LOCATION_TYPE_ACCELERATOR_STREAM,
		    .group = group};
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_region(void *context, OTF2_RegionRef ref, OTF2_StringRef name, OTF2_StringRef canonical,
          OTF2_StringRef description, OTF2_RegionRole role, OTF2_Paradigm paradigm,
          OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line, uint32_t last_line)
{
	struct rp_otf2 *self = context;

	*(struct rp_otf2_region *)rp_table_put(self->regions, RP_KEY(ref), NULL) =
	    (struct rp_otf2_region){.is_declared_mpi = paradigm == OTF2_PARADIGM_MPI,
	                            .name = name,
	                            .file = file,
	                            .line = line,
	                            .is_function = paradigm == OTF2_PARADIGM_COMPILER ||
	                                           paradigm == OTF2_PARADIGM_SAMPLING};
	return OTF2_CALLBACK_SUCCESS;
}

/* EZTrace gives the MPI locations and the world's group one reference, so they are kept apart. */
static OTF2_CallbackCode
on_group(void *context, OTF2_GroupRef ref, OTF2_StringRef name, OTF2_GroupType type,
         OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t count, const uint64_t *members)
{
	struct rp_otf2 *self = context;
	uint64_t *copy;

	if (paradigm != OTF2_PARADIGM_MPI || count > INT32_MAX)
		return OTF2_CALLBACK_SUCCESS;
	copy = rp_arena_alloc(&self->arena, (count + 1) * sizeof(*copy));
	if (count)
		memcpy(copy, members, count * sizeof(*copy));
	if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS) {
		self->world = copy;
		self->world_size = count;
	} else {
		*(struct rp_otf2_group *)rp_table_put(self->groups, RP_KEY(ref), NULL) =
		    (struct rp_otf2_group){copy, count, type == OTF2_GROUP_TYPE_COMM_SELF,
		                           flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
	}
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_comm(void *context, OTF2_CommRef ref, OTF2_StringRef name, OTF2_GroupRef group,
        OTF2_CommRef parent, OTF2_CommFlag flags)
{
	*(struct rp_otf2_comm *)rp_table_put(((struct rp_otf2 *)context)->comms, RP_KEY(ref),
	                                     NULL) =
	    (struct rp_otf2_comm){name, {group, group}, false};
	return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode
on_intercomm(void *context, OTF2_CommRef ref, OTF2_StringRef name, OTF2_GroupRef a, OTF2_GroupRef b,
             OTF2_CommRef common, OTF2_CommFlag flags)
{
	*(struct rp_otf2_comm *)rp_table_put(((struct rp_otf2 *)context)->comms, RP_KEY(ref),
	                                     NULL) = (struct rp_otf2_comm){name, {a, b}, true};
	return OTF2_CALLBACK_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)

struct rp_str
rp_otf2_string(const struct rp_otf2 *archive, uint32_t ref)
{
	const struct rp_str *text = rp_table_get(archive->strings, RP_KEY(ref));

	return text ? *text : RP_STR("");
}

bool
rp_otf2_fail(struct rp_otf2 *archive, const char *what)
{
	return rp_error("%s: damaged archive: cannot read %s%s%s", archive->anchor, what,
	                archive->first_error.n ? ": " : "", rp_buf_cstr(&archive->first_error));
}

enum rp_otf2_part
rp_otf2_check_part(const struct rp_otf2 *archive, const char *path)
{
	OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_POSIX;
	OTF2_Compression compression = OTF2_COMPRESSION_NONE;
	char end[2] = {0};
	bool is_whole;
	int fd;

	OTF2_Reader_GetFileSubstrate(archive->reader, &substrate);
	OTF2_Reader_GetCompression(archive->reader, &compression);
	if (substrate != OTF2_SUBSTRATE_POSIX || compression != OTF2_COMPRESSION_NONE)
		return RP_OTF2_WHOLE;
	if ((fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return RP_OTF2_ABSENT;
	is_whole =
	    lseek(fd, -2, SEEK_END) >= 0 && read(fd, end, 2) == 2 && memcmp(end, "\2\1", 2) == 0;
	close(fd);
	return is_whole ? RP_OTF2_WHOLE : RP_OTF2_CUT;
}

static bool
has_whole_definitions(const struct rp_otf2 *self)
{
	char *path = rp_format("%s.def", self->stem);
	bool ok = rp_otf2_check_part(self, path) != RP_OTF2_CUT ||
	          rp_error("%s: damaged archive: the file is cut short", path);

	free(path);
	return ok;
}

static bool
read_definitions(struct rp_otf2 *self)
{
	OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(self->reader);
	OTF2_GlobalDefReaderCallbacks *calls = OTF2_GlobalDefReaderCallbacks_New();
	uint64_t claimed = 0, count = 0;
	bool ok;

	OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(calls, on_clock);
	OTF2_GlobalDefReaderCallbacks_SetStringCallback(calls, on_string);
	OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(calls, on_node);
	OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(calls, on_process);
	OTF2_GlobalDefReaderCallbacks_SetLocationCallback(calls, on_location);
	OTF2_GlobalDefReaderCallbacks_SetRegionCallback(calls, on_region);
	OTF2_GlobalDefReaderCallbacks_SetGroupCallback(calls, on_group);
	OTF2_GlobalDefReaderCallbacks_SetCommCallback(calls, on_comm);
	OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(calls, on_intercomm);
	OTF2_Reader_GetNumberOfGlobalDefinitions(self->reader, &claimed);
	ok = reader && !OTF2_Reader_RegisterGlobalDefCallbacks(self->reader, reader, calls, self) &&
	     !OTF2_Reader_ReadGlobalDefinitions(self->reader, reader, claimed, &count) &&
	     count == claimed;
	OTF2_GlobalDefReaderCallbacks_Delete(calls);
	if (reader)
		OTF2_Reader_CloseGlobalDefReader(self->reader, reader);
	if (!ok)
		return rp_otf2_fail(self, "its definitions");
	return self->ticks_a_second || rp_otf2_fail(self, "the rate of its clock");
}

/* EZTrace does not mark MPI's regions, and each rank has its own for one name. */
static void
name_regions(struct rp_otf2 *self)
{
	struct rp_buf frame = {0}, text = {0};

	for (size_t i = 0; i < rp_table_count(self->regions); i++) {
		struct rp_otf2_region *region = rp_table_at(self->regions, i);
		struct rp_frame parts = {.name = rp_otf2_string(self, region->name)};
		struct rp_str file = rp_str_basename(rp_otf2_string(self, region->file));

		frame.n = text.n = 0;
		rp_buf_adds(&text, "MPI_");
		region->is_mpi = rp_name_mpi_call(&text, parts.name);
		if (region->is_mpi)
			parts.name = rp_buf_str(&text);
		region->is_mpi |= region->is_declared_mpi;
		if (!region->is_mpi && file.n && region->line) {
			text.n = 0;
			rp_buf_printf(&text, "%.*s:%" PRIu32, RP_FMT(file), region->line);
			parts.place = rp_buf_str(&text);
		}
		parts.name = parts.name.n ? parts.name : RP_STR(RP_UNNAMED);
		parts.type = rp_str(region->is_mpi ? "mpi" : region->is_function ? "" : "region");
		rp_path_add_raw(&frame, parts);
		region->frame = rp_table_key(rp_table_put(self->frames, rp_buf_str(&frame), NULL));
	}
	rp_buf_free(&frame);
	rp_buf_free(&text);
}

/* A GPU's location group belongs to the process that made it. */
static struct process *
process_of(struct rp_otf2 *self, const struct rp_otf2_location *location)
{
	bool fresh;
	struct process *own = rp_table_put(self->processes, RP_KEY(location->group), &fresh),
	               *creator;

	if (fresh)
		*own = (struct process){.node = OTF2_UNDEFINED_UINT32, .creator = location->group};
	creator = rp_table_get(self->processes, RP_KEY(own->creator));
	return creator ? creator : own;
}

static int
by_ref(const void *a, const void *b, void *unused)
{
	(void)unused;
	return RP_COMPARE(((const struct rp_otf2_location *)a)->ref,
	                  ((const struct rp_otf2_location *)b)->ref);
}

static int
by_rank(const void *a, const void *b, void *unused)
{
	const struct rp_otf2_location *x = a, *y = b;

	if (x->rank != y->rank)
		return RP_COMPARE(x->rank, y->rank);
	return x->is_main != y->is_main ? y->is_main - x->is_main : by_ref(a, b, unused);
}

static void
rank_world(struct rp_otf2 *self)
{
	struct rp_table *ranks = rp_table_create(sizeof(int32_t));

	for (uint32_t i = 0; i < self->world_size; i++)
		*(int32_t *)rp_table_put(ranks, RP_KEY(self->world[i]), NULL) = (int32_t)i;
	for (size_t i = 0; i < self->locations.n; i++) {
		struct rp_otf2_location *location = &self->locations.v[i];
		struct process *process = process_of(self, location);
		const int32_t *rank = rp_table_get(ranks, RP_KEY(location->ref));

		if ((location->is_main = rank != NULL)) {
			location->rank = process->rank = *rank;
			process->has_rank = true;
		}
	}
	rp_table_destroy(ranks);
}

/* Processes outside MPI's world are numbered after it. */
static void
rank_locations(struct rp_otf2 *self, struct rp_import *import)
{
	int32_t next = self->world_size    ? (int32_t)self->world_size
	               : import->rank >= 0 ? import->rank
	                                   : import->next_rank;

	rp_sort(self->locations.v, self->locations.n, sizeof(*self->locations.v), by_ref, NULL);
	rank_world(self);
	for (size_t i = 0; i < self->locations.n; i++) {
		struct rp_otf2_location *location = &self->locations.v[i];
		struct process *process = process_of(self, location);
		const struct rp_str *host = rp_table_get(self->nodes, RP_KEY(process->node));

		if (!process->has_rank) {
			process->rank = next;
			next += next < INT32_MAX;
		}
		process->has_rank = true;
		location->rank = location->is_main ? location->rank : process->rank;
		location->host = host ? *host : RP_STR("");
	}
	import->next_rank = next;
	rp_sort(self->locations.v, self->locations.n, sizeof(*self->locations.v), by_rank, NULL);
}

static bool
open_reader(struct rp_otf2 *self)
{
	char *linked =
	    self->links.directory ? rp_format("%s/archive.otf2", self->links.directory) : NULL;

	OTF2_Error_RegisterCallback(on_error, self);
	self->reader = OTF2_Reader_Open(linked ? linked : self->anchor);
	free(linked);
	return (self->reader && !OTF2_Reader_SetSerialCollectiveCallbacks(self->reader)) ||
	       rp_otf2_fail(self, "its anchor");
}

bool
rp_otf2_open(struct rp_otf2 *archive, struct rp_import *import)
{
	bool ok;

	*archive = (struct rp_otf2){.regions = rp_table_create(sizeof(struct rp_otf2_region)),
	                            .groups = rp_table_create(sizeof(struct rp_otf2_group)),
	                            .comms = rp_table_create(sizeof(struct rp_otf2_comm)),
	                            .strings = rp_table_create(sizeof(struct rp_str)),
	                            .frames = rp_table_create(0),
	                            .processes = rp_table_create(sizeof(struct process)),
	                            .nodes = rp_table_create(sizeof(struct rp_str))};
	ok = rp_otf2_find_files(archive, import) && open_reader(archive) &&
	     has_whole_definitions(archive) && read_definitions(archive);
	if (ok) {
		name_regions(archive);
		rank_locations(archive, import);
	}
	return ok;
}

void
rp_otf2_close(struct rp_otf2 *archive)
{
	struct rp_table *tables[] = {archive->regions, archive->groups, archive->comms,
	                             archive->strings, archive->frames, archive->processes,
	                             archive->nodes};

	if (archive->reader)
		OTF2_Reader_Close(archive->reader);
	OTF2_Error_RegisterCallback(NULL, NULL);
	rp_tempdir_finish(&archive->links);
	for (size_t i = 0; i < RP_COUNT(tables); i++)
		rp_table_destroy(tables[i]);
	rp_arena_free(&archive->arena);
	rp_buf_free(&archive->first_error);
	free(archive->locations.v);
	free(archive->stem);
	free(archive->anchor);
}
#endif
