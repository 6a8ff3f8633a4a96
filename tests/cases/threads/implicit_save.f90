! check: ranks=0 flags=-O0,-fopenmp lines=any needs=translator expect=data-race
! A local variable that is initialised in its declaration is saved, and so shared by all threads.
module radiation
  implicit none
contains
  function optical_depth(column) result(depth)
    real(8), intent(in) :: column(:)
    real(8) :: depth
    real(8) :: total = 0
    integer :: level
    total = 0 ! <- here
    do level = 1, size(column)
      total = total + 0.1d0 * column(level) ! <- here
    end do
    depth = total ! <- here
  end function
end module

program columns
  use radiation
  implicit none
  integer :: j
  real(8) :: humidity(30, 64), depth(64)

  humidity = 0.02d0
  !$omp parallel do num_threads(4)
  do j = 1, 64
    depth(j) = optical_depth(humidity(:, j))
  end do
  print *, sum(depth)
end program
