! check: ranks=0 flags=-O2,-fopenmp needs=translator expect=data-race
! Of two sums, only one is in the reduction clause.
program norms
  implicit none
  integer, parameter :: n = 5000
  integer :: i
  real(8) :: r(n), z(n), rr, rz, sums(2)

  r = [(1d0 / i, i = 1, n)]
  z = 0.5d0 * r
  rr = 0
  rz = 0
  !$omp parallel do num_threads(2) reduction(+:rr)
  do i = 1, n
    rr = rr + r(i) * r(i)
    rz = rz + r(i) * z(i) ! <- here
  end do
  sums = [rr, rz]
  print *, sums
end program
