! check: ranks=1 flags=-O0 needs=translator expect=uninit-use
! The request that was never set happens to hold MPI_REQUEST_NULL, so natively nothing shows.
program request_never_set
  implicit none
  include 'mpif.h'
  integer :: ierr

  call MPI_Init(ierr)
  call exchange(.true.)
  call exchange(.false.)
  call MPI_Finalize(ierr)
contains
  subroutine exchange(sets_both)
    logical, intent(in) :: sets_both
    integer :: requests(2), cell, ierr
    if (sets_both) requests(1) = MPI_REQUEST_NULL
    call MPI_Irecv(cell, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests(2), ierr)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierr) ! <- here: "undefined value"
  end subroutine
end program
