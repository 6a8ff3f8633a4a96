// check: ranks=3 flags=-O2 needs=translator expect=file-race
// Each file is used without order in one way, and its twin with the order that was missing.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int rank;

static void save(FILE *file, int lines) {
  for (int i = 0; i < lines; i++) fprintf(file, "%d %d\n", rank, i);
  fclose(file);
}

static void load(FILE *file) {
  while (getc(file) != EOF) continue;
  fclose(file);
}

static void write_at(int file, off_t offset, size_t size) {
  static const char bytes[16];
  if (pwrite(file, bytes, size, offset) < 0) MPI_Abort(MPI_COMM_WORLD, 1);
  close(file);
}

// The message is sent before the write, and the reader takes it only after the writer has sent another.
static void told_too_early(void) {
  if (rank == 0) {
    MPI_Request requests[2];
    MPI_Isend(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[0]);
    save(fopen("early", "r+"), 10);
    MPI_Isend(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    usleep(50000);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    load(fopen("early", "r")); // <- here: file-race "rank 1 reads and rank 0 writes"
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    load(fopen("early", "r"));
  }
}

int main(int argc, char **argv) {
  int token = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) save(fopen("early", "w"), 10), save(fopen("input", "w"), 10);
  MPI_Barrier(MPI_COMM_WORLD);

  save(fopen("by_all", "w"), 2000); // <- here: file-race "both write"

  FILE *log = fopen("log", "w"); // <- here: file-race "truncates"
  save(log, rank == 0);
  log = fopen("log_after_barrier", "w");
  MPI_Barrier(MPI_COMM_WORLD);
  save(log, rank == 0);

  write_at(open("overlapping", O_CREAT | O_WRONLY, 0600), 8L * rank, 9); // <- here: file-race "1 byte at offset"
  write_at(open("adjacent", O_CREAT | O_WRONLY, 0600), 8L * rank, 8);

  told_too_early();

  // A broadcast does not make its root wait for the others.
  load(fopen("input", "r")); // <- here: file-race "reads and rank 0"
  MPI_Bcast(&token, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank == 0) save(fopen("input", "w"), 10);

  fprintf(fopen("never_closed", "w"), "%d\n", rank); // <- here: file-race "both write"
  MPI_Finalize();
}
