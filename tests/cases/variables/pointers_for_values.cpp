// check: ranks=1 flags=-O0 expect=mpi-buffer-type,mpi-buffer
#include <mpi.h>
#include <string>

int main() {
  const char *name = "halo";
  std::string title = "a title too long to lie inside its object";
  char copy[64];
  int *bound, narrow, found;
  MPI_Init(nullptr, nullptr);
  MPI_Gather(name, 5, MPI_CHAR, copy, 5, MPI_CHAR, 0, MPI_COMM_SELF);
  MPI_Gather(&name, sizeof name, MPI_CHAR, copy, sizeof name, MPI_CHAR, 0, MPI_COMM_SELF);
  MPI_Gather(&name, 5, MPI_CHAR, copy, 5, MPI_CHAR, 0, MPI_COMM_SELF); // <- here: mpi-buffer-type
  MPI_Gather(title.data(), 9, MPI_CHAR, copy, 9, MPI_CHAR, 0, MPI_COMM_SELF);
  MPI_Gather(&title, 9, MPI_CHAR, copy, 9, MPI_CHAR, 0, MPI_COMM_SELF); // <- here: mpi-buffer-type
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &narrow, &found); // <- here: mpi-buffer
  MPI_Finalize();
}
