// Prints how often the library calls back for a generalized request, and the statuses, in each way to complete it.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { WAIT, WAIT_ALL, WAIT_ANY, TEST, WAYS };
static int queries, frees;

static int query(void *state, MPI_Status *status) {
  queries++;
  status->MPI_SOURCE = 7, status->MPI_TAG = 8;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}
static int release(void *state) { return frees++, MPI_SUCCESS; }
static int cancel(void *state, int is_complete) { return MPI_SUCCESS; }

static void complete(int way, MPI_File file) {
  int in, out = way, index, flag = 0, written = 0;
  MPI_Request requests[3];
  MPI_Status statuses[3];
  queries = frees = 0;
  MPI_Grequest_start(query, release, cancel, NULL, &requests[0]);
  for (int i = 0; way == TEST && i < 3; i++) MPI_Test(requests, &flag, statuses);
  MPI_Grequest_complete(requests[0]);
  MPI_Irecv(&in, 1, MPI_INT, 1, way, MPI_COMM_WORLD, &requests[1]);
  MPI_File_iwrite_at(file, 0, &out, 1, MPI_INT, &requests[2]);
  if (way == WAIT) MPI_Wait(requests, statuses);
  if (way == WAIT_ANY) MPI_Waitany(2, requests, &index, statuses);
  for (int i = 0; way == TEST && !flag; i++) MPI_Test(requests, &flag, statuses);
  int first = way != WAIT_ALL;
  MPI_Waitall(3 - first, requests + first, statuses + first);
  MPI_Get_count(&statuses[2], MPI_INT, &written);
  printf("way %d: %d queries, %d frees, tags %d and %d, %d written\n", way, queries, frees, statuses[0].MPI_TAG,
         statuses[1].MPI_TAG, written);
}

int main(int argc, char **argv) {
  int rank;
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (int way = 0; way < WAYS; way++) {
    if (rank == 0) {
      complete(way, file);
    } else {
      usleep(20000);
      MPI_Send(&way, 1, MPI_INT, 0, way, MPI_COMM_WORLD);
    }
  }
  MPI_File_close(&file);
  MPI_Finalize();
}
