! check: ranks=1 flags=-O0 needs=translator expect=uninit-use
! A communicator that was never set is an output, which is right, and then another is an input.
program never_set
  implicit none
  include 'mpif.h'
  integer :: ierr, grid, row, forgotten, rank

  call MPI_Init(ierr)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [1], [.false.], .false., grid, ierr)
  call MPI_Cart_sub(grid, [.true.], row, ierr)
  call MPI_Comm_free(row, ierr)
  call MPI_Comm_free(grid, ierr)
  call MPI_Comm_rank(forgotten, rank, ierr) ! <- here: "MPI_Comm_rank is given an undefined value as comm"
  call MPI_Finalize(ierr)
end program
