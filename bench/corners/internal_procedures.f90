! Two routines hand their internal functions to a quadrature rule, for which gfortran writes code on the stack.
module moments
  implicit none
  abstract interface
    real(8) function integrand(x)
      real(8), intent(in) :: x
    end function
  end interface
contains
  real(8) function midpoint_rule(f)
    procedure(integrand) :: f
    integer :: i
    midpoint_rule = 0
    do i = 1, 8
      midpoint_rule = midpoint_rule + f((i - 0.5d0) / 8) / 8
    end do
  end function

  real(8) function mass(density)
    real(8), intent(in) :: density
    mass = midpoint_rule(layer)
  contains
    real(8) function layer(x)
      real(8), intent(in) :: x
      layer = density * x
    end function
  end function

  real(8) function inertia(density)
    real(8), intent(in) :: density
    inertia = midpoint_rule(layer)
  contains
    real(8) function layer(x)
      real(8), intent(in) :: x
      layer = density * x**3
    end function
  end function
end module

program internal_procedures
  use moments
  implicit none
  character(16) :: argument
  integer :: cells, cell
  real(8) :: total = 0
  call get_command_argument(1, argument)
  read (argument, *) cells
  do cell = 1, cells
    total = total + mass(dble(cell)) + inertia(dble(cell))
  end do
  print '(a, es16.8)', 'result', total
end program
