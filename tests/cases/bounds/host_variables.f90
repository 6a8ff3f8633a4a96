! check: ranks=0 flags=-O0,-fopenmp expect=clean
! A contained procedure reaches all of its host's variables through one pointer, and a task gets a copy of its record.
subroutine host(n, field)
  implicit none
  integer :: n, i, rows, columns
  real(8) :: field(0:n, 2:n), left(10), right(10)
  rows = 10
  columns = 2
  call fill()
  !$omp parallel num_threads(2)
  !$omp single
  do i = 0, n
    !$omp task firstprivate(i)
    field(i, n) = left(1) + right(rows)
    !$omp end task
  end do
  !$omp end single
  !$omp end parallel
contains
  subroutine fill()
    integer :: k
    do k = 1, rows
      left(k) = columns
      right(k) = left(k) + rows
    end do
  end subroutine
end subroutine

program host_variables
  implicit none
  real(8) :: field(7, 5)
  call host(6, field)
  print *, field(:, 5)
end program
