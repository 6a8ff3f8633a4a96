! check: ranks=0 flags=-O2,-fopenmp expect=clean
! Each thread has its own generator and workspace. copyin and copyprivate read another thread's copy.
module generator
  implicit none
  integer(8) :: state = 1
  real(8) :: table(16)
  real(8), allocatable :: workspace(:)
  !$omp threadprivate(state, table, workspace)
contains
  real(8) function draw()
    state = mod(state * 48271_8, 2147483647_8)
    draw = table(mod(state, 16_8) + 1)
  end function
end module

program sample
  use omp_lib
  use generator
  implicit none
  integer :: i, batch, last
  real(8) :: results(200)

  table = [(real(i, 8), i = 1, 16)]
  !$omp parallel num_threads(4) copyin(table) private(batch)
  state = 17 + omp_get_thread_num()
  !$omp single
  batch = 8
  !$omp end single copyprivate(batch)
  allocate (workspace(batch))
  !$omp end parallel
  !$omp parallel num_threads(4)
  !$omp do schedule(dynamic, 5) lastprivate(last)
  do i = 1, 200
    workspace = draw()
    results(i) = sum(workspace)
    last = i
  end do
  deallocate (workspace)
  !$omp end parallel
  if (last /= 200 .or. minval(results) < 8) stop 1
end program
