! check: ranks=0 flags=-O0 expect=clean
! Old libraries declare a dummy's last extent as 1 and mean "*", and reach heap blocks by subscripts of a tiny anchor
! array. -fcheck=bounds objects to both, but no access leaves the storage that was meant. The bounds of a dummy are
! fixed on entry, whatever happens to the variables that gave them.
subroutine axpy(n, alpha, x, y)
  implicit none
  integer :: n, i
  real(8) :: alpha, x(1), y(1)
  do i = 1, n
    y(i) = y(i) + alpha * x(i)
  end do
end subroutine

subroutine set_columns(a, lda, columns)
  implicit none
  integer :: lda, columns, i, j
  real(8) :: a(lda, 1)
  do j = 1, columns
    do i = 1, lda
      a(i, j) = i + j
    end do
  end do
end subroutine

subroutine drain(queue, n, total)
  implicit none
  integer :: n, last
  real(8) :: queue(n), total
  total = 0
  do while (n > 0)
    last = n
    n = n - 1
    total = total + queue(last)
  end do
end subroutine

subroutine fill_by_offsets(n)
  implicit none
  integer :: n, i, b
  real(8) :: anchor(2)
  common /memory/ anchor
  real(8), allocatable :: first(:), second(:)
  integer(8) :: offset(2)
  allocate (first(n), second(n))
  offset = ([loc(first), loc(second)] - loc(anchor)) / 8
  do b = 1, 2
    do i = 1, n
      anchor(offset(b) + i) = b
    end do
  end do
  print *, first(n), second(1)
end subroutine

program fortran_dummy_of_one
  implicit none
  real(8) :: work(60), total
  integer :: n
  call set_columns(work, 10, 6)
  call axpy(30, 2d0, work(1), work(31))
  n = 60
  call fill_by_offsets(n)
  call drain(work, n, total)
  print *, total
end program
