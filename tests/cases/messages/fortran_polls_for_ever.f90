! check: ranks=2 flags=-O1 needs=translator expect=mpi-deadlock
! Each rank polls for the other's message before it sends its own.
program polls
  use mpi
  implicit none
  integer :: rank, error, incoming, requests(1), statuses(MPI_STATUS_SIZE, 1)
  logical :: done
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Irecv(incoming, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
  done = .false.
  do while (.not. done)
    if (rank == 0) call MPI_Test(requests(1), done, statuses(:, 1), error) ! <- here
    if (rank == 1) call MPI_Testall(1, requests, done, statuses, error) ! <- here
  end do
  call MPI_Send(rank, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
