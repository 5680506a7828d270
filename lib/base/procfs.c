/* Reads what /proc says about processes and their threads. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/procfs.h"

struct proc_path {
	char text[96];
};

static struct proc_path
path_of(pid_t pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
	return path;
}

void
rp_proc_list(rp_pids *pids, pid_t pid)
{
	struct proc_path tasks = path_of(pid, "task");
	DIR *directory = opendir(pid ? tasks.text : "/proc");
	int32_t number;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (rp_parse_index(rp_str(entry->d_name), &number))
			*RP_PUSH(*pids) = number;
	closedir(directory);
}

bool
rp_proc_read(struct rp_buf *buf, pid_t pid, const char *name)
{
	struct proc_path path = path_of(pid, name);

	return rp_read_file(path.text, buf);
}

bool
rp_proc_link(struct rp_buf *buf, pid_t pid, const char *name)
{
	struct proc_path path = path_of(pid, name);
	ssize_t n;

	buf->n = 0;
	n = readlink(path.text, rp_buf_room(buf, PATH_MAX), PATH_MAX);
	buf->n = n > 0 ? (size_t)n : 0;
	return n > 0;
}

static struct rp_str
field(struct rp_str text, const char *key)
{
	const char *at = rp_str_find(text, key);
	struct rp_str rest = at ? rp_str_between(at + strlen(key), text.p + text.n) : RP_STR("");

	return rp_str_cut(&rest, '\n');
}

static int64_t
number_field(struct rp_str text, const char *key)
{
	struct rp_str value = field(text, key);
	int64_t number = 0;

	rp_parse_int64(rp_str_cut(&value, '\t'), &number);
	return number;
}

bool
rp_proc_status(struct rp_proc_status *status, pid_t pid)
{
	struct rp_buf buf = {0};
	bool ok = rp_proc_read(&buf, pid, "status");
	struct rp_str text = rp_buf_str(&buf), state = field(text, "\nState:\t");

	*status = (struct rp_proc_status){.state = state.n ? state.p[0] : 'X',
	                                  .parent = (pid_t)number_field(text, "\nPPid:\t"),
	                                  .tracer = (pid_t)number_field(text, "\nTracerPid:\t"),
	                                  .group = (pid_t)number_field(text, "\nTgid:\t"),
	                                  .user = (uid_t)number_field(text, "\nUid:\t"),
	                                  .threads = (int)number_field(text, "\nThreads:\t")};
	snprintf(status->name, sizeof(status->name), "%.*s", RP_FMT(field(text, "Name:\t")));
	rp_buf_free(&buf);
	return ok;
}

pid_t
rp_proc_inner_id(pid_t pid)
{
	struct rp_buf buf = {0};

	rp_proc_read(&buf, pid, "status");
	for (struct rp_str ids = field(rp_buf_str(&buf), "\nNSpid:\t"); ids.n;)
		rp_parse_index(rp_str_cut(&ids, '\t'), &pid);
	rp_buf_free(&buf);
	return pid;
}

bool
rp_process_lives(pid_t pid)
{
	char text[128]; /* The probe calls this, so it must not allocate. */
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	if ((fd = open(text, O_RDONLY | O_CLOEXEC)) < 0)
		return errno != ENOENT && errno != ESRCH && kill(pid, 0) == 0;
	length = read(fd, text, sizeof(text));
	close(fd);
	name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
	return name_end && name_end[2] != 'Z' && name_end[2] != 'X';
}

static int
yama_scope(void)
{
	struct rp_buf buf = {0};
	int32_t scope = 0;

	rp_read_file("/proc/sys/kernel/yama/ptrace_scope", &buf);
	rp_parse_index(rp_str_trim(rp_buf_str(&buf)), &scope);
	rp_buf_free(&buf);
	return scope;
}

char *
rp_proc_why_forbidden(pid_t pid)
{
	struct proc_path memory = path_of(pid, "mem");
	struct rp_proc_status status;
	struct stat st;
	int scope = yama_scope();

	rp_proc_status(&status, pid);
	if (status.tracer)
		return rp_format("not permitted: process %d, perhaps a debugger, traces it already",
		                 status.tracer);
	if (status.user != geteuid() && geteuid() != 0)
		return rp_format(
		    "not permitted: it belongs to user %u; be that user, or have CAP_SYS_PTRACE",
		    status.user);
	if (stat(memory.text, &st) == 0 && st.st_uid != status.user)
		return rp_format(
		    "not permitted: it is not dumpable (setuid, or PR_SET_DUMPABLE), so tracing needs CAP_SYS_PTRACE");
	if (scope)
		return rp_format(
		    "not permitted: kernel.yama.ptrace_scope is %d; root can set it to 0%s", scope,
		    scope == 3 ? " for the next boot" : "");
	if (prctl(PR_GET_SECCOMP) > 0)
		return rp_format(
		    "not permitted: a seccomp filter forbids ptrace; a container needs --cap-add SYS_PTRACE");
	return rp_format(
	    "not permitted: ptrace needs CAP_SYS_PTRACE here, or SELinux's deny_ptrace or AppArmor forbids it");
}
