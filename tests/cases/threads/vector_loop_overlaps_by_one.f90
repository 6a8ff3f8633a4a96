! check: ranks=0 flags=-O2,-ftree-vectorize,-fopenmp needs=translator expect=data-race
! Bounds worked out by hand overlap by one element, which is one lane of a vector store.
program damp
  use omp_lib
  implicit none
  integer, parameter :: share = 1023, threads = 2
  integer :: first, last
  real(4) :: field(0:threads * share)

  field = 1
  !$omp parallel num_threads(threads) private(first, last)
  first = omp_get_thread_num() * share
  last = first + share
  field(first:last) = 0.99 * field(first:last) ! <- here
  !$omp end parallel
  print *, field(share)
end program
