! check: ranks=0 flags=-O0 expect=clean
! The pointers fill the top of the main program's frame, where returning code keeps its own values.
program clean_fortran_main_with_many_arrays
  implicit none
  integer, pointer :: a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z
  allocate (a, b, c, d, e, f, g, h, i, j, k, l, m, source=1)
  allocate (n, o, p, q, r, s, t, u, v, w, x, y, z, source=2)
  print *, a + z
end program
