! Every thread divides by zero at once, under the handler of gfortran's library.
program threads_trap
  implicit none
  integer :: zero, quotient
  zero = command_argument_count()
  !$omp parallel num_threads(4) reduction(+:quotient)
  !$omp barrier
  quotient = 100 / zero
  !$omp end parallel
  print *, quotient
end program
