# shellcheck shell=bash disable=SC2154
# What the tests of the probe share. They run with the MPI of $MPICC, and one build of the probe.

# app NAME: builds test/apps/NAME.c with this MPI, once for the file, and prints its path.
app() {
	local program=$BATS_FILE_TMPDIR/$1
	[ -e "$program" ] || mpicc -g -w -D_GNU_SOURCE -pthread -I"$ROOT/include" -o "$program" "$ROOT/test/apps/$1.c" >&2
	echo "$program"
}

# "RANK NAME CALLS" for each MPI call of a run.
counted_calls() {
	trace-fold --places none "$1" | awk -F'\t' '$1 == "prof" && $5 ~ /\|mpi$/ {
		sub(/.*rank=/, "", $2); sub(/\|.*/, "", $5); split($6, calls, /[= ]/); print $2 + 0, $5, calls[2] }' | sum_up
}

sum_up() {
	awk '{ sum[$1 " " $2] += $3 } END { for (key in sum) print key, sum[key] }' | sort
}

# message_ends send|recv DIRECTORY: "FROM TO TAG BYTES COMM NUMBER" for that end of each message.
message_ends() {
	cat "$2"/*.rp | awk -F'\t' -v side="$1" '$1 == "span" {
		split($2, id, /rank=|\/thread/)
		delete attr
		for (n = split($6, words, /[ =]/); n > 1; n -= 2) attr[words[n - 1]] = words[n]
		for (n = split(attr[side], list, ","); n; n--) {
			if (split(list[n], m, ":") == 1) split(m[1] ":" attr["peer"] ":" attr["tag"] ":" attr["comm"] ":" attr["bytes"], m, ":")
			print (side == "send" ? id[2] " " m[2] : m[2] " " id[2]), m[3], m[5], m[4], m[1]
		} }' | sort
}

# count_words sent|received DIRECTORY: "FROM TO WORDS" from that side's counts records.
count_words() {
	cat "$2"/*.rp | awk -F'\t' -v side="$1" '$1 == "counts" && match($6, side "=[^ ]*") {
		words = substr($6, RSTART + length(side) + 1, RLENGTH - length(side) - 1)
		sub(/.*rank=/, "", $2); split($6, peer, /[= ]/)
		print (side == "sent" ? $2 " " peer[2] : peer[2] " " $2), words }' | sort
}

# "FROM TO BYTES MESSAGES" from the traffic records.
traffic() {
	cat "$1"/*.rp | awk -F'\t' '$1 == "traffic" && $6 ~ /^peer/ {
		sub(/.*rank=/, "", $2); split($6, attr, /[= ]/); print $2, attr[2], $4, attr[4] }' | sort
}

# check_random RANKS SEED STEPS THREADS [legal]: the program gives the same results under the probe,
# and the records have exactly its calls and messages. Tag 101 is that of truncated messages.
check_random() {
	local program
	program=$(app random-calls)
	mpi "$1" "$program" "${@:2}"
	cat result.* >plain
	rm result.* calls.*
	for mode in --trace ${5:+--strict} ''; do
		mpi "$1" trace-run -o "run$mode" ${mode:+"$mode"} "$program" "${@:2}"
		same plain <(cat result.*)
		same <(cat calls.* | sum_up) <(counted_calls "run$mode")
		same <(count_words sent "run$mode") <(count_words received "run$mode")
		deadlock-report "run$mode" >verdict || fail "$(<verdict)"
		rm result.* calls.*
	done
	same <(message_ends send run--trace | awk '$3 != 101') <(message_ends recv run--trace)
	same <(traffic run) <(message_ends send run--trace |
		awk '{ bytes[$1 " " $2] += $4; n[$1 " " $2]++ } END { for (key in n) print key, bytes[key], n[key] }' | sort)
}

# "MPI_Send 6 MPI_Comm" for each argument in this MPI's header, in the words of mpi-table.
declared_arguments() {
	echo '#include <mpi.h>' | mpicc -E -P -x c - | perl -0777 -ne '
		while (/\b(MPI_[A-Z]\w+?)(?:_c)?\s*\(([^()]*)\)/g) {
			my ($name, $at) = $1;
			for (split /,/, $2) {
				my ($type) = s/\bconst\b//r =~ /(\w+)/;
				print "$name ", ++$at, " ", $type =~ s/^(int|MPI_Count)$/number/r, /[*[]/ ? "*\n" : "\n";
			}
		}' | sort -u
}

# exported LIBRARY...: the functions whose names are MPI's.
exported() {
	nm -D --defined-only "$@" | awk '$2 ~ /[TW]/ && $3 ~ /^(P?MPI_[A-Z][a-z_]|mpi_)/ { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# libraries_of PROGRAM: those that it links which belong to MPI.
libraries_of() {
	ldd "$1" | awk '$1 ~ /^libmpi/ { print $3 }'
}

# deadlocks RANKS COMMAND...: the job is ended for a deadlock in which all its ranks take part.
# Intel's mpirun may then die of SIGPIPE.
deadlocks() {
	MPI_TIMEOUT=60 exits '@(124|141)' mpi "$1" trace-run -o run --hang-timeout 1s --kill-on-deadlock "${@:2}" >log 2>&1 || fail "$(<log)"
	try -1 'deadlock-report run'
	has "$output" 'Verdict: deadlock'
	has "$output" "Culprits: ranks [0-$(($1 - 1))]"
}
