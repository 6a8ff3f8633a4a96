! A routine with local arrays for the largest element, of which a usual one needs little. LONGEST sets their size.
module elements
  implicit none
contains
  recursive real(8) function energy(nodes, seed) ! recursive keeps the arrays on the stack
    integer, intent(in) :: nodes, seed
    real(8) :: x(LONGEST), weight(LONGEST), force(LONGEST)
    call place(nodes, seed, x, weight)
    force(:nodes) = weight(:nodes) * x(:nodes)**2
    energy = dot_product(force(:nodes), x(:nodes))
  end function

  subroutine place(nodes, seed, x, weight)
    integer, intent(in) :: nodes, seed
    real(8), intent(out) :: x(nodes), weight(nodes)
    integer :: i
    do i = 1, nodes
      x(i) = mod(seed + i, 17) * 0.125d0
      weight(i) = 1d0 / (1 + x(i))
    end do
  end subroutine
end module

program large_frame
  use elements
  implicit none
  character(16) :: argument
  integer :: cells, cell
  real(8) :: total = 0
  call get_command_argument(1, argument)
  read (argument, *) cells
  do cell = 1, cells
    total = total + energy(20 + mod(cell, 8), cell)
  end do
  print '(a, es16.8)', 'result', total
end program
