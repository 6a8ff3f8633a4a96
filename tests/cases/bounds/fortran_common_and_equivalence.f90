! check: ranks=0 flags=-O0 expect=clean
! Program units divide one common block differently, EQUIVALENCE overlaps arrays and lengthens a block, and two members
! have bounds that give their subscripts the same constant.
subroutine clear_state()
  implicit none
  real(8) :: words(30)
  common /state/ words
  integer :: i
  do i = 1, 30
    words(i) = 0
  end do
end subroutine

subroutine fill_scratch()
  implicit none
  real(8) :: head(4), whole(40), plane(5, 4), line(20)
  common /scratch/ head
  equivalence (head(1), whole(1)), (plane(1, 1), line(1))
  integer :: i
  do i = 1, 20
    line(i) = i
  end do
  do i = 1, 40
    whole(i) = plane(mod(i, 5) + 1, mod(i, 4) + 1)
  end do
  print *, head(4)
end subroutine

program fortran_common_and_equivalence
  implicit none
  real(8) :: inner(1:10), outer(11:20), flux(2, 5)
  common /state/ inner, outer, flux
  integer :: i
  call clear_state()
  call fill_scratch()
  do i = 1, 10
    inner(i) = i
    outer(i + 10) = inner(i) + flux(2, (i + 1) / 2)
  end do
  print *, sum(outer)
end program
