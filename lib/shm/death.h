/*
 * The part of the mapping through which a dying program tells trace-run what happened, and in which
 * trace-run keeps its conclusions for whoever writes the rank's proc record.
 */
#ifndef SHM_DEATH_H
#define SHM_DEATH_H

#include <signal.h>

#include <rankpipe/buf.h>

#include "shm/layout.h"

/* Wakes the recorder. It is ignored by default, so it harms nobody if the pid is wrong. */
#define RP_WAKE_SIGNAL SIGURG

/* The probe's functions that wait for the recorder have this prefix. Stacks are cut there. */
#define RP_DYING_PREFIX "rp_probe_on_"

enum rp_cause {
	RP_CAUSE_NONE,
	RP_CAUSE_SIGNAL,
	RP_CAUSE_ABORT,
	RP_CAUSE_ERROR,
	RP_CAUSE_EXIT,
	RP_CAUSE_EXCEPTION, /* from the probe, this only says that Python printed a traceback */
	RP_CAUSE_TERMINATED,
	RP_CAUSE_HANG,
	RP_CAUSES
};

/* Where a signal did not interrupt a system call, and where it is not known which one it did. */
enum { RP_NO_SYSCALL = -1, RP_UNKNOWN_SYSCALL = -2 };

struct rp_death_note {
	int64_t time; /* since the epoch */
	uint64_t address, pc;
	uint64_t context; /* the address of a signal's mcontext_t in the program, or 0 */
	int64_t syscall;  /* that the signal interrupted, or one of the two values above */
	uint64_t syscall_arguments[6];
	int32_t pid, tid;
	int32_t signal, signal_code;
	int32_t status; /* of exit, or the code of MPI_Abort */
	uint8_t cause;
	char call[48], argument[96], error[320];
};

struct rp_map_death {
	/* The program raises the first and waits until the recorder has raised the second. */
	_Atomic uint32_t asked, answered;
	struct rp_death_note note;
	rp_flag aborts_job; /* once it is answered, the program has the launcher end the job */

	rp_flag preloaded;                        /* the probe was loaded into trace-run's child */
	rp_flag kokkos_started, kokkos_connected; /* it looked for a tool; it took the probe */

	/* From the recorder. */
	rp_flag snapshot_is_final; /* it shows the death, so no later state replaces it */
	char proc_attrs[1408];     /* escaped */
};

static inline struct rp_map_death *
rp_map_death(const struct rp_map *map)
{
	_Static_assert(sizeof(struct rp_map_death) <= sizeof(map->death), "no room in the header");
	return (struct rp_map_death *)(uintptr_t)map->death;
}

/* Adds those of the recorder's attrs whose keys are not yet in ATTRS. */
void rp_map_add_proc_attrs(const struct rp_map *map, struct rp_buf *attrs);

#endif
