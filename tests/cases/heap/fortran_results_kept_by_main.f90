! check: ranks=0 flags=-O2,-fno-inline expect=memory-leak
! The optimiser drops the main program's variables after their last use. What functions made for them is no leak.
module makers
  implicit none
  type node
    real, allocatable :: values(:)
  end type
contains
  function new_node() result(made)
    type(node), pointer :: made
    allocate (made) ! <- here: "another 20 bytes"
    allocate (made%values(5))
    call random_number(made%values)
  end function
  function wrapped_node() result(made)
    type(node), pointer :: made
    made => new_node()
  end function
  function new_array(n) result(made)
    integer, intent(in) :: n
    real, pointer :: made(:)
    allocate (made(n))
    call random_number(made)
  end function
  function steps(n)
    integer, intent(in) :: n
    real, allocatable :: steps(:)
    allocate (steps(n))
    call random_number(steps)
  end function
  subroutine fill(array, n)
    integer, intent(in) :: n
    real, allocatable :: array(:)
    allocate (array(n))
    call random_number(array)
  end subroutine
  subroutine lose()
    type(node), pointer :: lost
    lost => wrapped_node()
    print *, lost%values(1) < 2
  end subroutine
end module

program results
  use makers
  implicit none
  type(node), pointer :: head
  real, pointer :: array(:)
  real, allocatable :: grid(:), filled(:), moved(:)
  integer :: n
  n = 10 + command_argument_count()
  head => wrapped_node()
  array => new_array(n)
  grid = steps(n)
  call fill(filled, n)
  call move_alloc(filled, moved)
  print *, head%values(1) + array(1) + grid(1) + moved(1) < 5
  call lose()
  print *, 'done'
end program
