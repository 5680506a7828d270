/*
 * type-to-gdb COLUMNS ROWS GDB...: runs gdb in a terminal of that size, types a line of stdin at
 * each of its prompts, answers its pager, and prints all that the terminal gets.
 */
#include <err.h>
#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rankpipe/buf.h>

#include "base/file.h"

int
main(int argc, char **argv)
{
	struct winsize size = {0};
	struct rp_buf unanswered = {0};
	char line[4096];
	int terminal, status;
	pid_t pid;

	if (argc < 4)
		errx(2, "usage: type-to-gdb COLUMNS ROWS GDB...");
	size.ws_col = (unsigned short)strtoul(argv[1], NULL, 10);
	size.ws_row = (unsigned short)strtoul(argv[2], NULL, 10);
	if ((pid = forkpty(&terminal, NULL, NULL, &size)) < 0)
		err(2, "forkpty");
	if (pid == 0) {
		execvp(argv[3], argv + 3);
		err(2, "%s", argv[3]);
	}
	for (ssize_t n; (n = read(terminal, line, sizeof(line))) > 0;) {
		const char *answer = NULL;

		fwrite(line, 1, (size_t)n, stdout);
		rp_buf_add(&unanswered, (struct rp_str){line, (size_t)n});
		if (rp_str_find(rp_buf_str(&unanswered), "(gdb) "))
			answer = fgets(line, sizeof(line), stdin) ? line : "quit\n";
		else if (rp_str_find(rp_buf_str(&unanswered), "ging--"))
			answer = "\n";
		if (answer && !rp_write_all(terminal, rp_str(answer)))
			err(2, "write");
		unanswered.n = answer ? 0 : unanswered.n;
	}
	rp_buf_free(&unanswered);
	return waitpid(pid, &status, 0) == pid && status == 0 ? 0 : 1;
}
