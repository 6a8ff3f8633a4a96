// check: ranks=2 flags=-O0 needs=real-pages expect=mpi-argument,mpi-type-mismatch,mpi-handle,mpi-collective-mismatch
// File calls only return their errors, so the job goes on after each of these.
#include <mpi.h>
#include <stddef.h>

static MPI_Datatype blocks_at(int first, int second, MPI_Datatype element) {
  MPI_Datatype type;
  MPI_Type_create_indexed_block(2, 1, (int[]){first, second}, element, &type);
  MPI_Type_commit(&type);
  return type;
}

int main(void) {
  int rank, whole[2] = {0}, mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
  double real = 0;
  MPI_File file;
  MPI_Request request;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Datatype rising = blocks_at(0, 2, MPI_INT), falling = blocks_at(2, 0, MPI_INT);

  MPI_File_open(MPI_COMM_WORLD, rank ? "./data" : "data", mode, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, 0, &real, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_read_at(file, 0, &real, 1, MPI_DOUBLE, MPI_STATUS_IGNORE); // <- here: "not open for this access"

  MPI_File_set_view(file, 0, MPI_INT, falling, "native", MPI_INFO_NULL);  // <- here: "goes backwards"
  MPI_File_set_view(file, 0, MPI_FLOAT, rising, "native", MPI_INFO_NULL); // <- here: "etype is 1 x MPI_FLOAT"
  MPI_File_set_view(file, 0, MPI_BYTE, rising, "native", MPI_INFO_NULL);
  MPI_File_set_view(file, 0, MPI_INT, rising, "native", MPI_INFO_NULL);
  MPI_File_write(file, whole, 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_write(file, &real, sizeof real, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_write(file, &real, 1, MPI_DOUBLE, MPI_STATUS_IGNORE); // <- here: "etype is 1 x MPI_INT"

  MPI_File_iwrite(file, whole, 1, MPI_INT, &request);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL); // <- here: "still in use"
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  MPI_Type_free(&rising);
  MPI_Type_free(&falling);

  const char *own = rank ? "second" : "first";
  MPI_File_open(MPI_COMM_SELF, own, mode, MPI_INFO_NULL, &file);
  MPI_File_close(&file);
  MPI_File_open(MPI_COMM_WORLD, own, mode, MPI_INFO_NULL, &file); // <- here: "different files"
  MPI_File_close(&file);
  MPI_Finalize();
}
