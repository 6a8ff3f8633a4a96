! Fails the check of gfortran's that its argument names. "quote" only prints what such a failure would.
subroutine fail(how, n)
  character(*) :: how
  real :: a(3)
  a = 0
  if (how == 'read') print *, a(n)
  if (how == 'write') a(n) = 1
  if (how == 'parse') read (how, *) i
  if (how == 'divide') print *, n / a(1)
  if (how == 'quote') write (0, '(a)') 'Fortran runtime error: none at all'
end subroutine

program built_in_checks
  use mpi
  character(8) :: how
  call MPI_Init(ierr)
  call get_command_argument(1, how)
  call fail(how, 4)
  call MPI_Finalize(ierr)
end program
