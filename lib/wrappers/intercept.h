/* What the wrappers call. ARGS count from 1, and SITE is the wrapper's return address. */
#ifndef WRAPPERS_INTERCEPT_H
#define WRAPPERS_INTERCEPT_H

#include "probe/current_call.h"

enum rp_spelling {
	RP_MPI,         /* MPI_Send */
	RP_PMPI,        /* PMPI_Send */
	RP_MPIX,        /* MPIX_Bcast_init */
	RP_PMPIX,       /* PMPIX_Bcast_init */
	RP_MPI_LARGE,   /* MPI_Send_c */
	RP_PMPI_LARGE,  /* PMPI_Send_c */
	RP_F77,         /* mpi_send_ */
	RP_F08,         /* mpi_send_f08_ */
	RP_F08TS,       /* mpi_send_f08ts_ */
	RP_F08TS_LARGE, /* mpi_send_f08ts_large_ */
	RP_F08TS_C,     /* mpi_send_c_f08ts_ */
	RP_SPELLINGS
};

int rp_intercept(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args, const void *site);

/* Makes a Fortran call. The C call that it leads to gets its SITE. */
int rp_note_fortran_site(enum rp_mpi_row index, enum rp_spelling spelling, rp_word *args,
                         const void *site);

#endif
