! Two calls through the Fortran binding that -DBINDING chooses.
program bindings
#if BINDING == 1
  use mpi
#elif BINDING == 2
  use mpi_f08
#else
  include 'mpif.h'
#endif
  integer :: ierr, words(5)
  call MPI_Init(ierr)
  call MPI_Bcast(words, 5, MPI_INTEGER, 0, MPI_COMM_WORLD, ierr)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
  call MPI_Finalize(ierr)
end program
