! check: ranks=0 flags=-O0 needs=translator expect=invalid-float
! Fortran's output statements and intrinsics, beside NaNs that are meant.
program statements
  use, intrinsic :: ieee_arithmetic
  implicit none
  real(8), volatile :: zero = 0, minus = -1
  real(8) :: grid(4, 3), x
  real :: single
  complex(8) :: z
  integer :: unit, cell
  character(40) :: text

  open (newunit=unit, status='scratch')
  grid = ieee_value(x, ieee_quiet_nan)
  x = zero/zero
  if (ieee_is_nan(x)) x = 0
  write (unit, *) grid, x
  grid(2, 3) = sqrt(minus) ! <- here: invalid-float "sqrt(-1)"
  write (unit, '(4es12.3)') grid(2, :)
  grid(1, 1) = zero/zero
  write (unit, *) grid(3:, :)
  single = real(minus**0.5d0) ! <- here: invalid-float "pow(-1, 0.5)"
  write (text, '(f8.2)') single
  z = cmplx(1, log(minus), 8) ! <- here: invalid-float "log(-1)"
  write (unit, *) z
  x = acos(2*minus) ! <- here: invalid-float "converted to a meaningless integer"
  cell = nint(x)
  close (unit)

  open (newunit=unit, status='scratch', form='unformatted')
  x = (1/zero)*zero ! <- here: invalid-float "inf"
  write (unit) 'odd', x
  close (unit)
end program
