/* Opens a file of an HPCToolkit database, and reads from it with bounds checks. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/alloc.h"
#include "base/file.h"
#include "import/hpctoolkit_dbfile.h"
#include "io/source.h"

#define CURE "read its measurement directory, or make it again with a current hpcprof"

enum { OLD_VERSION_AT = 16, MAJOR_AT = 14, SECTIONS_AT = 16, SECTION_SIZE = 16, MAJOR = 4 };

bool
rp_hpcdb_damage(struct rp_hpcdb *db, uint64_t at, const char *format, ...)
{
	struct rp_buf why = {0};
	va_list args;

	va_start(args, format);
	rp_buf_vprintf(&why, format, args);
	va_end(args);
	if (!db->damaged)
		rp_error("%s: byte %" PRIu64 ": damaged database: %s", db->path, at,
		         rp_buf_cstr(&why));
	db->damaged = true;
	rp_buf_free(&why);
	return false;
}

static bool
check_frame(struct rp_hpcdb *db, const char *tag, const char *footer)
{
	struct rp_str all = {db->bytes, db->size}, rest = all;

	if (rp_str_starts(all, "HPCPROF-") && all.n >= OLD_VERSION_AT + 2)
		return rp_error(
		    "%s: the database has the older HPCPROF format, version %d.%d; " CURE, db->path,
		    all.p[OLD_VERSION_AT], all.p[OLD_VERSION_AT + 1]);
	if (!rp_str_skip(&rest, "HPCTOOLKIT") || !rp_str_skip(&rest, tag) || !rest.n)
		return rp_hpcdb_damage(db, 0, "it does not start with HPCTOOLKIT%s", tag);
	if (db->bytes[MAJOR_AT] != MAJOR)
		return rp_error("%s: the database has version %d; only version 4 is known",
		                db->path, (unsigned char)db->bytes[MAJOR_AT]);
	return rp_str_ends(all, footer) ||
	       rp_hpcdb_damage(db, db->size, "the file is cut short: it does not end with %s",
	                       footer);
}

bool
rp_hpcdb_open(struct rp_hpcdb *db, const char *directory, const char *name, const char *tag,
              const char *footer)
{
	struct stat st;
	int fd;

	*db = (struct rp_hpcdb){.path = rp_format("%s/%s", directory, name)};
	fd = open(db->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && fstat(fd, &st) == 0 && (db->bytes = rp_map(fd, (size_t)st.st_size)))
		db->size = (uint64_t)st.st_size;
	else
		rp_error("%s: %s", db->path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return db->bytes && check_frame(db, tag, footer);
}

static bool
has_file(const char *directory, const char *name)
{
	char *path = rp_format("%s/%s", directory, name);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

static bool
refuse_xml(const char *directory)
{
	static const char tag[] = "<HPCToolkitExperiment version=\"";
	char *path = rp_format("%s/experiment.xml", directory);
	struct rp_source *source = rp_source_open(path);
	struct rp_str head = source ? rp_source_peek(source, 1 << 20) : RP_STR("");
	const char *at = rp_str_find(head, tag);

	head = at ? rp_str_between(at + strlen(tag), head.p + head.n) : RP_STR("unknown");
	head = rp_str_head(rp_str_cut(&head, '"'), 20);
	rp_error("%s: the database has the older XML format, version %.*s; " CURE, path,
	         RP_FMT(head));
	rp_source_close(source);
	free(path);
	return false;
}

bool
rp_hpcdb_is_current(const char *directory)
{
	struct rp_hpcdb db;
	bool ok;

	if (has_file(directory, "meta.db"))
		return true;
	if (has_file(directory, "experiment.xml"))
		return refuse_xml(directory);
	ok = has_file(directory, "profile.db")
	         ? rp_hpcdb_open(&db, directory, "profile.db", "prof", "_prof.db")
	         : rp_hpcdb_open(&db, directory, "trace.db", "trce", "trace.db");
	rp_hpcdb_close(&db);
	return ok;
}

void
rp_hpcdb_close(struct rp_hpcdb *db)
{
	rp_unmap(db->bytes, db->size);
	free(db->path);
}

uint64_t
rp_hpcdb_number(struct rp_hpcdb *db, uint64_t at, size_t width)
{
	uint64_t number = 0;

	if (at > db->size || width > db->size - at)
		rp_hpcdb_damage(db, at, "a pointer leads past the end of the file");
	if (!db->damaged)
		memcpy(&number, db->bytes + at, width);
	return le64toh(number);
}

struct rp_str
rp_hpcdb_string(struct rp_hpcdb *db, uint64_t at)
{
	uint64_t start = rp_hpcdb_number(db, at, 8);
	const char *end =
	    start && start < db->size ? memchr(db->bytes + start, '\0', db->size - start) : NULL;

	if (start && !end)
		rp_hpcdb_damage(db, at, "a string does not lie within the file");
	return end ? rp_str_between(db->bytes + start, end) : RP_STR("");
}

uint64_t
rp_hpcdb_section(struct rp_hpcdb *db, int index)
{
	uint64_t at = SECTIONS_AT + (uint64_t)index * SECTION_SIZE;

	return rp_hpcdb_array(db, at + 8, 1, rp_hpcdb_number(db, at, 8), 1).start;
}

struct rp_hpcdb_array
rp_hpcdb_array(struct rp_hpcdb *db, uint64_t at, uint64_t count, uint64_t stride, uint64_t least)
{
	uint64_t start = rp_hpcdb_number(db, at, 8);

	if (count && (stride < least || !stride))
		rp_hpcdb_damage(db, at, "elements of %" PRIu64 " bytes are too small", stride);
	else if (count &&
	         (start < SECTIONS_AT || start > db->size || count > (db->size - start) / stride))
		rp_hpcdb_damage(db, at, "an array does not lie within the file");
	return (struct rp_hpcdb_array){start, db->damaged ? 0 : count, stride};
}

struct rp_hpcdb_array
rp_hpcdb_section_array(struct rp_hpcdb *db, int index, uint64_t least)
{
	uint64_t header = rp_hpcdb_section(db, index);

	return rp_hpcdb_array(db, header, rp_hpcdb_number(db, header + 8, 4),
	                      rp_hpcdb_number(db, header + 12, 1), least);
}
