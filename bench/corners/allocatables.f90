! Derived types with allocatable parts, which each assignment and function result copies in depth.
module molecules
  implicit none
  type molecule
    integer :: number
    character(:), allocatable :: name
    real(8), allocatable :: charges(:)
    integer, allocatable :: bonds(:, :)
  end type
contains
  type(molecule) function made(number)
    integer, intent(in) :: number
    integer :: i
    made%number = number
    made%name = 'chain' // repeat('-C', mod(number, 5))
    made%charges = [(0.1d0 * mod(number + i, 7), i = 1, 4 + mod(number, 9))]
    allocate (made%bonds(2, 3 + mod(number, 4)), source=number)
  end function

  type(molecule) function joined(left, right)
    type(molecule), intent(in) :: left, right
    joined = left
    joined%name = left%name // right%name
    joined%charges = [left%charges, right%charges]
  end function
end module

program allocatables
  use molecules
  implicit none
  type(molecule), allocatable :: box(:), before(:)
  type(molecule) :: pair
  character(16) :: argument
  integer :: steps, step, i
  real(8) :: total = 0
  call get_command_argument(1, argument)
  read (argument, *) steps
  allocate (box(500))
  do step = 1, steps
    do i = 1, size(box)
      box(i) = made(step + i)
    end do
    before = box
    do i = 2, size(box)
      pair = joined(before(i - 1), box(i))
      total = total + sum(pair%charges) + len(pair%name) + size(pair%bonds)
    end do
  end do
  print '(a, es16.8)', 'result', total
  deallocate (box, before)
end program
