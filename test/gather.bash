# shellcheck shell=bash
# For the tests of trace-gather.

# MPI itself leaks.
export ASAN_OPTIONS+=:detect_leaks=0

# make_run RANKS RECORDS
make_run() {
	mkdir run
	awk -v ranks="$1" -v count="$2" 'BEGIN {
		for (rank = 0; rank < ranks; rank++) {
			file = "run/rank-" rank ".rp"
			print "#rankpipe 1 begin" >file
			printf "proc\trank=%d\t-\t-\t-\tsize=%d\n", rank, ranks >file
			for (i = 1; i <= count; i++)
				printf "span\trank=%d/thread=0\t%d\t1\tstep||region\t-\n", rank, i >file
			print "#rankpipe 1 end" >file
			close(file)
		}
	}'
}
