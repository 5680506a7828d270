#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "run/hang.h"
#include "shm/rundir.h"

#define TOUCH_EVERY (2 * RP_SECOND)
#define TIME_TO_END (4 * RP_SECOND)
#define SILENT_FOR (20 * RP_SECOND)

/* Ranks that write to another host's disk time out at about the same moment. */
#define GRACE_FOR_UNSEEN (2 * RP_SECOND)

/* What a mark says is its size, so that reading it takes one call. */
enum mark { HUNG, ENDING, IN_FINALIZE };

void
rp_hang_deny(struct rp_hang *hang)
{
	char *path;

	if (!hang->marked && rp_now() - hang->touched < TOUCH_EVERY)
		return;
	path = rp_run_file(hang->directory, hang->rank, hang->marked ? ".hung" : ".map");
	if (hang->marked)
		unlink(path);
	else if (utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) == 0)
		hang->touched = rp_now();
	hang->marked = 0;
	free(path);
}

static void
leave_mark(const struct rp_hang *hang, enum mark mark)
{
	char *path = rp_run_file(hang->directory, hang->rank, ".hung");
	int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

	if (fd >= 0) {
		(void)!ftruncate(fd, mark);
		close(fd);
	}
	free(path);
}

static bool
any_has_mark(const struct rp_hang *hang, enum mark mark)
{
	bool found = false;

	for (int32_t rank = 0; rank < hang->size && !found; rank++) {
		char *path = rp_run_file(hang->directory, rank, ".hung");
		struct stat st;

		found = lstat(path, &st) == 0 && st.st_size == mark;
		free(path);
	}
	return found;
}

void
rp_hang_mark(struct rp_hang *hang, bool in_finalize)
{
	leave_mark(hang, in_finalize ? IN_FINALIZE : HUNG);
	hang->marked = rp_now();
	hang->awaited = -1;
}

/* When the rank's file was last changed, or 0 if there is none. */
static int64_t
stamp_of(const struct rp_hang *hang, int32_t rank, const char *suffix)
{
	char *path = rp_run_file(hang->directory, rank, suffix);
	struct stat st;
	bool exists = lstat(path, &st) == 0;

	free(path);
	return exists ? st.st_mtim.tv_sec * RP_SECOND + st.st_mtim.tv_nsec + 1 : 0;
}

bool
rp_hang_is_general(struct rp_hang *hang)
{
	bool all_seen = hang->size > 0;

	for (int32_t rank = 0; rank < hang->size; rank++) {
		int64_t stamp;

		if (rank == hang->rank || stamp_of(hang, rank, ".hung"))
			continue;
		if (!(stamp = stamp_of(hang, rank, ".map"))) {
			all_seen = false;
			continue;
		}
		if (rank != hang->awaited || stamp != hang->awaited_stamp) {
			hang->awaited = rank;
			hang->awaited_stamp = stamp;
			hang->awaited_since = rp_now();
		}
		return rp_now() - hang->awaited_since > SILENT_FOR;
	}
	return all_seen || rp_now() - hang->marked > GRACE_FOR_UNSEEN;
}

void
rp_hang_announce_end(struct rp_hang *hang)
{
	leave_mark(hang, ENDING);
	hang->announced = rp_now();
}

bool
rp_hang_is_ending(const struct rp_hang *hang)
{
	return any_has_mark(hang, ENDING);
}

bool
rp_hang_others_go_first(const struct rp_hang *hang)
{
	return rp_now() - hang->announced < TIME_TO_END / 2 && any_has_mark(hang, IN_FINALIZE);
}

void
rp_hang_await_others(const struct rp_hang *hang)
{
	int64_t deadline = rp_now() + TIME_TO_END;

	for (int32_t rank = 0; rank < hang->size; rank++)
		while (rp_now() < deadline && stamp_of(hang, rank, ".hung"))
			rp_sleep(10 * RP_MILLISECOND);
}
