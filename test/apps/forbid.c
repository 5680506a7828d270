/* forbid perf|ptrace|both COMMAND...: runs a command as a container does that forbids those calls.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	unsigned first = strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_perf_event_open;
	unsigned second = strcmp(argv[1], "both") == 0 ? SYS_ptrace : first;
	struct sock_filter rules[] = {
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 2, 0),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, second, 1, 0),
	    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
	struct sock_fprog filter = {sizeof(rules) / sizeof(rules[0]), rules};

	if (argc > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
		execvp(argv[2], argv + 2);
	err(1, "cannot run the command");
}
