! A stencil reads a ghost cell that was never declared, and a callee runs off an automatic array.
subroutine clear(work, n)
  real(8) :: work(*)
  do i = 1, n
    work(i) = 0
  end do
end subroutine

subroutine gradient(nx, ny)
  real(8), allocatable :: t(:, :)
  real(8) :: g, work(nx)
  allocate (t(0:nx, 0:ny + 1), source=300d0)
  g = 0
  do j = 1, ny
    do i = 1, nx
      g = g + t(i + 1, j) - t(i - 1, j)
    end do
  end do
  call clear(work, nx + 1)
end subroutine

program ghost_cells
#ifdef WITH_MPI
  use mpi
  call MPI_Init(ierr)
  call gradient(12, 8)
  call MPI_Finalize(ierr)
#else
  call gradient(12, 8)
#endif
end program
