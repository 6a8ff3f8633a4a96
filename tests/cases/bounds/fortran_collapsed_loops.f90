! check: ranks=0 flags=-O3,-march=native,-fstack-arrays expect=clean
! Whole-array operations become one run over all columns, stores to neighbours in a common block are merged, and
! unnamed temporaries and automatic arrays of changing size take the same stack addresses in turn.
subroutine reset()
  implicit none
  real(8) :: low(3), high(3), stress(5, 7), strain(5, 7)
  common /box/ low, high, stress, strain
  low = 0
  high = 0
  stress = 0
  strain = 0
end subroutine

subroutine advance(n, u, total)
  implicit none
  integer, intent(in) :: n
  real(8), intent(inout) :: u(n, n), total
  real(8) :: low(3), high(3), stress(5, 7), strain(5, 7)
  common /box/ low, high, stress, strain
  integer :: m
  do m = 2, n
    block
      real(8) :: corner(m, m), small(4)
      corner = transpose(u(1:m, 1:m))
      u(2:m, 1:m) = u(1:m - 1, m:1:-1) + corner(2:m, :)
      call random_number(small)
      total = total + sum(matmul(corner, corner)) * 1d-9 + sum(small)
    end block
    stress = cshift(strain, 1, 2) + m
    strain = stress * 0.5d0
    write (*, '(i3, es12.3)') m, total + high(3)
  end do
end subroutine

program fortran_collapsed_loops
  implicit none
  real(8) :: u(9, 9), total
  integer :: n
  n = 9
  n = n + command_argument_count()
  u = 1
  total = 0
  call reset()
  call advance(n, u, total)
end program
