! check: ranks=0 flags=-O0 expect=clean
! A dummy is a new view of storage: a matrix as a vector, an element as the start of a block, a vector as a matrix.
! A dummy may also be declared larger than the part that is used, and a zero-sized one may start past the end.
subroutine scale(n, factor, x)
  implicit none
  integer, intent(in) :: n
  real(8), intent(in) :: factor
  real(8), intent(inout) :: x(n)
  integer :: i
  do i = 1, n
    x(i) = factor * x(i)
  end do
end subroutine

subroutine add_identity(n, a, lda)
  implicit none
  integer, intent(in) :: n, lda
  real(8), intent(inout) :: a(lda, *)
  integer :: i
  do i = 1, n
    a(i, i) = a(i, i) + 1
  end do
  do i = 1, n
    call scale(n - i, 0.5d0, a(min(i + 1, n), i))
  end do
end subroutine

subroutine zero_corner(n, a, lda)
  implicit none
  integer, intent(in) :: n, lda
  real(8), intent(inout) :: a(lda, n)
  a(n, n) = 0
end subroutine

program fortran_sequence_association
  implicit none
  real(8) :: a(6, 6), work(50)
  integer :: n
  a = 1
  work = 2
  n = 50
  call scale(36, 2d0, a)
  call scale(24, 2d0, a(1, 3))
  call add_identity(3, a(4, 4), 6)
  call zero_corner(3, a(4, 4), 6)
  call add_identity(5, work(26), 5)
  call scale(0, 2d0, work(n + 1:n))
  print *, sum(a), sum(work)
end program
