! check: ranks=2 flags=-O0 needs=translator expect=file-race
! Every rank writes the same report, and never closes it. The records of the direct-access file are each rank's own.
program units
  use mpi
  implicit none
  integer :: rank, error, i, back
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  open (10, file='report.txt') ! <- here: file-race "report.txt"
  write (10, *) 'rank', rank
  open (11, file='records.bin', access='direct', recl=4)
  do i = 1, 50
    write (11, rec=50*rank + i) i
  end do
  flush (11)
  read (11, rec=50*rank + 1) back
  close (11)
  call MPI_Finalize(error)
end program
