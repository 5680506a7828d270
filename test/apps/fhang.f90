! Ranks 0 and 1 wait for each other's message, and the rest for them.
module halo
  use mpi
contains
  subroutine swap(rank)
    integer :: rank, word, ierr
    call MPI_Recv(word, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
  end subroutine
end module

program fhang
  use halo
  integer :: rank, ierr
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  if (rank < 2) call swap(rank)
  call MPI_Barrier(MPI_COMM_WORLD, ierr)
end program
