/* Writing records in the formats of other tools. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include <rankpipe/reader.h>

/* In the order of RP_EXPORT_CHOICES. */
enum rp_export_format { RP_TO_CHROME, RP_TO_FOLDED, RP_TO_CSV };

#define RP_EXPORT_CHOICES "chrome|folded|csv"

struct rp_export_options {
	int format;
	int places; /* enum rp_places, or -1 for the format's own choice */
	const char *metric;
	const char *columns; /* attrs that get a CSV column each, separated by commas; or NULL */
};

struct rp_export {
	const struct rp_export_options *options;
	struct rp_intake *intake;
	struct rp_reader *in;
	struct rp_writer *out;
};

/* Reads all of the input. On failure, prints an error and returns false. */
typedef bool rp_exporter(const struct rp_export *export);

rp_exporter rp_export_chrome, rp_export_folded, rp_export_csv;

/* Whether COLUMNS is a list of distinct attr names. */
bool rp_csv_columns_are_valid(const char *columns);

#endif
