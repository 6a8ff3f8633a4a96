! check: ranks=1 flags=-O0,-fallow-argument-mismatch expect=mpi-argument
! mpif.h checks no kinds. Each narrow integer here is followed by a zero, so the library goes on.
program kinds
  implicit none
  include 'mpif.h'
  integer :: e, narrow(2), resized, strided
  integer(kind=MPI_ADDRESS_KIND) :: wide
  call MPI_Init(e)
  narrow = [8, 0]
  wide = 8
  call MPI_Type_create_hvector(2, 1, 2*wide, MPI_INTEGER, strided, e)
  call MPI_Type_free(strided, e)
  call MPI_Type_create_hvector(2, 1, narrow(1), MPI_INTEGER, strided, e) ! <- here: "has only 4 bytes"
  call MPI_Type_free(strided, e)
  call MPI_Type_create_resized(MPI_INTEGER, 0_MPI_ADDRESS_KIND, int(8, MPI_ADDRESS_KIND), resized, e)
  call MPI_Type_free(resized, e)
  call MPI_Type_hvector(2, 1, 8, MPI_INTEGER, strided, e)
  call MPI_Type_free(strided, e, e) ! <- here: "with 3 arguments and takes 2"
  call MPI_Pcontrol(1)
  call MPI_Finalize(e)
end program
