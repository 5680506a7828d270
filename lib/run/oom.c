/* Reads the count of out-of-memory kills: the cgroup's, or else the host's. */
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "run/oom.h"

/* A large process takes seconds to die, so the count that it is compared with must be older. */
#define READ_EVERY (15 * RP_SECOND)

/* -1 if the file has no count. */
static int64_t
count_kills(const char *path)
{
	struct rp_buf text = {0};
	int64_t count = -1;

	rp_read_file(path, &text);
	for (struct rp_str rest = rp_buf_str(&text); rest.n;) {
		struct rp_str line = rp_str_cut(&rest, '\n');

		if (rp_str_skip(&line, "oom_kill "))
			rp_parse_int64(line, &count);
	}
	rp_buf_free(&text);
	return count;
}

/* A line of /proc/self/cgroup is "4:memory:/PATH" in version 1, and "0::/PATH" in version 2. */
static char *
find_counter(void)
{
	struct rp_buf text = {0};
	char *path = NULL;

	rp_read_file("/proc/self/cgroup", &text);
	for (struct rp_str rest = rp_buf_str(&text); rest.n && !path;) {
		struct rp_str line = rp_str_cut(&rest, '\n');

		rp_str_cut(&line, ':');
		if (rp_str_skip(&line, "memory:"))
			path =
			    rp_format("/sys/fs/cgroup/memory%.*s/memory.oom_control", RP_FMT(line));
		else if (rp_str_skip(&line, ":"))
			path = rp_format("/sys/fs/cgroup%.*s/memory.events", RP_FMT(line));
		if (path && count_kills(path) < 0) {
			free(path);
			path = NULL;
		}
	}
	rp_buf_free(&text);
	return path ? path : rp_format("/proc/vmstat");
}

void
rp_oom_watch(struct rp_oom_watch *watch)
{
	if (rp_now() < watch->next_reading)
		return;
	if (!watch->path)
		watch->path = find_counter();
	watch->older = watch->newer;
	watch->newer = count_kills(watch->path);
	if (!watch->next_reading)
		watch->older = watch->newer;
	watch->next_reading = rp_now() + READ_EVERY;
}

bool
rp_oom_has_struck(const struct rp_oom_watch *watch)
{
	return watch->path && watch->older >= 0 && count_kills(watch->path) > watch->older;
}

void
rp_oom_free(struct rp_oom_watch *watch)
{
	free(watch->path);
}
