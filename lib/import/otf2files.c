/* Finding the files of an OTF2 archive, whatever they have been renamed to. */
#include "import/otf2defs.h"

#ifdef RP_READS_OTF2
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include <rankpipe/diag.h>

#include "base/file.h"
#include "import/input.h"

static const char *const suffixes[] = {".otf2", ".def", ""};

static bool
exists(const char *stem, const char *suffix)
{
	char *path = rp_format("%s%s", stem, suffix);
	bool found = access(path, F_OK) == 0;

	free(path);
	return found;
}

/* Counts the files in DIRECTORY that end in SUFFIX. *STEM is the path of one, without SUFFIX. */
static int
find_stem(const char *directory, const char *suffix, char **stem)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	int count = 0;

	while (listing && (entry = readdir(listing))) {
		struct rp_str name = rp_str(entry->d_name);

		if (name.p[0] != '.' && rp_str_chop(&name, suffix) && count++ == 0) {
			free(*stem);
			*stem = rp_format("%s/%.*s", directory, RP_FMT(name));
		}
	}
	if (listing)
		closedir(listing);
	return count;
}

static bool
find_anchor(struct rp_otf2 *self, const struct rp_import *import, const char *directory)
{
	int count;

	if (import->source) {
		self->anchor = rp_strdup(rp_str(import->path));
		return true;
	}
	count = find_stem(directory, ".otf2", &self->stem);
	if (count == 1 || (count == 0 && exists(directory, ".otf2")))
		self->anchor = rp_format("%s.otf2", count ? self->stem : directory);
	else if (count == 0 && (count = find_stem(directory, ".otf2.gz", &self->stem)) == 1)
		self->anchor = rp_format("%s.otf2.gz", self->stem);
	else if (count)
		rp_error("%s: holds several OTF2 archives; name one's anchor file", directory);
	else
		rp_error(
		    "%s: the OTF2 archive has no anchor file, as when the program is killed before it writes its events",
		    directory);
	return self->anchor != NULL;
}

/* The library derives all file names from the anchor file's name, and cannot read gzip. */
static bool
link_parts(struct rp_otf2 *self, struct rp_intake *intake)
{
	static const char *const names[] = {"archive.otf2", "archive.def", "archive", NULL};
	char *here = get_current_dir_name();
	struct rp_str anchor = {0};
	bool ok = rp_map_input(intake, self->anchor, &anchor) && here &&
	          rp_tempdir_start(&self->links, names);

	for (size_t i = 0; ok && i < RP_COUNT(suffixes); i++) {
		char *link = rp_format("%s/%s", self->links.directory, names[i]);
		char *target =
		    rp_format("%s/%s%s", *self->stem == '/' ? "" : here, self->stem, suffixes[i]);
		struct rp_writer *copy = i == 0 ? rp_writer_open(link, RP_TEXT) : NULL;

		if (copy)
			rp_write_text(copy, anchor);
		ok = copy ? rp_writer_close(copy, RP_WHOLE) : symlink(target, link) == 0;
		free(target);
		free(link);
	}
	if (!ok && anchor.p)
		rp_error("%s: %s (set TMPDIR)", rp_scratch_directory(), strerror(errno));
	rp_unmap(anchor.p, anchor.n);
	free(here);
	return ok;
}

static bool
find_parts(struct rp_otf2 *self, struct rp_import *import, const char *directory)
{
	struct rp_str stem = rp_str(self->anchor);
	bool is_plain = !rp_str_chop(&stem, ".gz");

	is_plain &= rp_str_chop(&stem, ".otf2");
	free(self->stem);
	self->stem = rp_strdup(stem);
	if (exists(self->stem, ".def"))
		return is_plain || link_parts(self, import->intake);
	if (exists(self->stem, ".def.gz"))
		return rp_error(
		    "%s: the OTF2 library cannot read gzip; unpack the archive: gunzip -r %s",
		    self->anchor, directory);
	if (find_stem(directory, ".def", &self->stem) == 1)
		return link_parts(self, import->intake);
	return rp_error("%s: the archive's definitions, %.*s.def, are missing", self->anchor,
	                RP_FMT(stem));
}

/* The library trusts the count of properties, and runs for a minute if that is damaged. */
static bool
check_anchor(const struct rp_otf2 *self, struct rp_intake *intake)
{
	enum { BYTE_ORDER_AT = 1, VERSION_AT = 7, TEXTS_AT = 46, TEXTS = 3, COUNT_SIZE = 4 };
	struct rp_str anchor, rest;
	uint64_t count = 0;

	if (!rp_map_input(intake, self->anchor, &anchor))
		return false;
	rest = rp_str_from(anchor, RP_MIN(anchor.n, TEXTS_AT));
	for (int i = 0; i < TEXTS; i++)
		rp_str_cut(&rest, '\0');
	for (size_t i = 0; i < COUNT_SIZE && rest.n >= COUNT_SIZE && anchor.p[VERSION_AT] != 1; i++)
		count = count << 8 |
		        (uint8_t)rest.p[anchor.p[BYTE_ORDER_AT] == 'B' ? COUNT_SIZE - 1 - i : i];
	rp_unmap(anchor.p, anchor.n);
	return count <= rest.n ||
	       rp_error("%s: damaged archive: its anchor counts more properties than it has",
	                self->anchor);
}

bool
rp_otf2_find_files(struct rp_otf2 *archive, struct rp_import *import)
{
	char *directory = rp_input_directory(import);
	bool ok = rp_input_is_named(import, "an OTF2 archive") &&
	          find_anchor(archive, import, directory) &&
	          find_parts(archive, import, directory) && check_anchor(archive, import->intake);

	free(directory);
	return ok;
}
#endif
