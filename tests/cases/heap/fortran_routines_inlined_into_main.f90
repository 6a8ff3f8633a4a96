! check: ranks=0 flags=-O2 expect=memory-leak
! All of these routines are inlined. What they leave in the main program's variables is kept; their own pointers leak.
program inlined
  implicit none
  real, allocatable :: filled(:), hosted(:)
  real, pointer :: own(:), returned(:)
  integer :: n
  n = 10 + command_argument_count() / 2
  allocate (own(n))
  call use(own(1))
  call report(100 * n)
  call set_up(n, filled)
  call hand_back(n, returned)
  call use(filled(1))
  call use(hosted(1))
  call use(returned(1))
  if (command_argument_count() > 0) stop
contains
  subroutine report(n)
    integer, intent(in) :: n
    real(8), pointer :: work(:)
    allocate (work(n)) ! <- here: "8000 bytes"
    call random_number(work)
    print *, sum(work) > 0
  end subroutine
  subroutine set_up(n, array)
    integer, intent(in) :: n
    real, allocatable :: array(:)
    real, pointer :: scratch(:)
    allocate (array(n))
    allocate (scratch(2 * n)) ! <- here: "80 bytes"
    allocate (hosted(n))
    call use(scratch(1))
  end subroutine
  subroutine hand_back(n, result)
    integer, intent(in) :: n
    real, pointer :: result(:), made(:)
    allocate (made(n))
    result => made
  end subroutine
  subroutine use(value)
    real :: value
    call random_number(value)
  end subroutine
end program
