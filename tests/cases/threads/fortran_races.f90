! check: ranks=0 flags=-O2,-fopenmp needs=translator expect=data-race
! Only the library reads an item that is written out. The index of a simd loop, which the compiler stores from every
! thread, is no race of the program's.
program races
  use omp_lib
  implicit none
  integer :: steps, i, j
  real(8) :: field(64, 64)
  character(16) :: line

  !$omp parallel num_threads(2)
  !$omp do
  do i = 1, 64
    !$omp simd
    do j = 1, 64 - command_argument_count()
      field(j, i) = i + j
    end do
  end do
  !$omp end parallel

  steps = 0
  !$omp parallel num_threads(2) private(line)
  if (omp_get_thread_num() == 0) then
    steps = int(field(2, 2)) ! <- here: data-race "'steps'"
  else
    write (line, '(i0)') steps ! <- here
  end if
  !$omp end parallel
end program
