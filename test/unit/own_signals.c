/* own_signals FILE: reads it as a user's program would, and checks that no handler is installed. */
#include <signal.h>

#include <rankpipe/reader.h>

#include "check.h"

int
main(int argc, char **argv)
{
	struct rp_intake intake = {.threads = 1};
	struct sigaction before, after;
	struct rp_record rec;
	struct rp_reader *in;

	sigaction(SIGBUS, NULL, &before);
	in = rp_reader_open(&intake, argv + 1, argc - 1);
	while (rp_read(in, &rec))
		continue;
	sigaction(SIGBUS, NULL, &after);
	CHECK(!intake.failed && intake.seen[RP_SPAN] > 0);
	CHECK(after.sa_handler == before.sa_handler);
	rp_reader_close(in);
	return 0;
}
