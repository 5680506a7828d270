/* The processes and threads of a Chrome trace, and the ids that they get. */
#ifndef IMPORT_CHROMETRACKS_H
#define IMPORT_CHROMETRACKS_H

#include "import/chromejson.h"

/* A thread. Its key in the table is its pid and tid, as written. */
struct rp_track {
	struct rp_chrome_process *process;
	struct rp_str tid;
	struct rp_buf name;
	struct rp_buf id;  /* its own, once numbered */
	char stage_id[24]; /* until then */
	bool is_used, has_complete_events;

	/* Of the events so far. */
	int64_t latest, last_start, last_end, last_edge;
	int64_t children_first; /* how much more often a parent followed its child than led it */
	int64_t steps_back;     /* among begins and ends */
};

struct rp_tracks {
	struct rp_table *processes, *threads;
	struct rp_buf key;
	bool is_from_kokkos;
};

void rp_tracks_open(struct rp_tracks *tracks);
void rp_tracks_close(struct rp_tracks *tracks);

struct rp_track *rp_track_of(struct rp_tracks *tracks, const struct rp_chrome_event *event);
struct rp_track *rp_track_staged_as(const struct rp_tracks *tracks, struct rp_str stage_id);

/* Takes in a metadata event. */
void rp_tracks_describe(struct rp_tracks *tracks, const struct rp_chrome_event *event);

/* Gives each thread that is used its id, and writes the names as labels. FILE has the file's
 * members. */
void rp_tracks_number(struct rp_tracks *tracks, struct rp_import *import,
                      const struct rp_chrome_event *file);

#endif
