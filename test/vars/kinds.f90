! Has Fortran's kinds of variables, and waits for ever.
module solver
  implicit none
  type cell
    integer :: id
    real(8) :: mass
  end type
contains
  subroutine step(tag, dt, label, part, n, work)
    integer, intent(in) :: tag, n
    real(8), intent(in) :: dt
    character(*), intent(in) :: label
    integer, intent(in) :: part(:)
    real, intent(in) :: work(n)
    logical, volatile :: forever
    forever = .true.
    print '(a)', 'ready'
    flush (6)
    do while (forever)
      call sleep(100)
    end do
    print *, tag, dt, label, part, work
  end subroutine
end module

program kinds
  use solver
  implicit none
  integer(8) :: big
  complex :: z
  character(12) :: name
  character(:), allocatable :: grown
  integer, allocatable :: field(:), empty(:), grid(:, :)
  integer, pointer :: link
  integer, target :: aim
  type(cell) :: one
  big = -2_8**40
  z = (1.5, -2)
  name = 'mesh'
  grown = 'grown'
  field = [1, 2, 3, 4, 5, 6]
  grid = reshape(field, [2, 3])
  aim = 11
  link => aim
  one = cell(3, 4.5d0)
  call step(6 + command_argument_count() + 1, 0.25d0, 'halo', field(::2), 2, [1.5, 2.5])
  print *, big, z, name, grown, grid, link, one, allocated(empty)
end program
