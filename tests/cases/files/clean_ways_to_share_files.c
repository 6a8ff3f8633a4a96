// check: ranks=3 flags=-O2 expect=clean
// Ranks share files in the ways that are right: by turns in every kind of order, by parts, and by appending.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int rank, ranks;

static void rewrite(const char *name) {
  FILE *file = fopen(name, "w");
  fprintf(file, "last was rank %d\n", rank);
  fclose(file);
}

static void load(const char *name) {
  FILE *file = fopen(name, "r");
  while (getc(file) != EOF) continue;
  fclose(file);
}

// More rounds than are followed exactly.
static void turns_in_a_ring(void) {
  int file = open("ring", O_CREAT | O_WRONLY, 0600);
  for (int round = 0; round < 1500; round++) {
    if (rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank < 2 && write(file, &round, sizeof round) < 0) abort();
    if (rank == 0) MPI_Bsend(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  }
  close(file);
}

static void turns_by_messages(void) {
  MPI_Request requests[2];
  if (rank == 0) {
    rewrite("overtaken");
    for (int tag = 0; tag < 2; tag++) MPI_Isend(NULL, 0, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    for (int tag = 0; tag < 2; tag++) MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
  } else if (rank == 1) { // it passes the order on without touching the file
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Ssend(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
    rewrite("overtaken");
  } else {
    MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    rewrite("overtaken");
    for (int i = 0; i < 2; i++) MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void turns_by_collectives(void) {
  int token = 0, sum;
  MPI_Request request;
  for (int root = 0; root < ranks; root++) {
    if (rank == root) rewrite("broadcast");
    MPI_Bcast(&token, 1, MPI_INT, root, MPI_COMM_WORLD);
    load("broadcast");
    MPI_Ireduce(&token, &sum, 1, MPI_INT, MPI_SUM, (root + 1) % ranks, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void turns_by_a_window(void) {
  int *cell, one = 1, turn = -1;
  MPI_Win window;
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  *cell = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, window);
  while (turn != rank) {
    MPI_Fetch_and_op(NULL, &turn, MPI_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_flush(0, window);
  }
  rewrite("ticket");
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void turns_by_the_file_system(void) {
  int lock = open("lock", O_CREAT | O_RDWR, 0600);
  flock(lock, LOCK_EX);
  rewrite("locked");
  close(lock);

  while (mkdir("mutex", 0700)) usleep(1000);
  rewrite("guarded");
  rmdir("mutex");

  if (rank == 0) rewrite("announced"), rewrite("announced.done");
  while (access("announced.done", F_OK)) usleep(1000);
  load("announced");

  char name[32];
  snprintf(name, sizeof name, "placed.%d", rank);
  rewrite(name);
  rename(name, "placed");
  load("placed");
}

// stdio reads whole blocks, and even when it only seeks.
static void parts_through_stdio(void) {
  char part[100] = {0};
  FILE *file = fdopen(open("parts", O_CREAT | O_RDWR, 0600), "r+");
  if (ftruncate(fileno(file), (off_t)sizeof part * ranks)) abort();
  for (int pass = 0; pass < 2; pass++) {
    fseek(file, (long)sizeof part * rank, SEEK_SET);
    if (!(pass ? fread(part, sizeof part, 1, file) : fwrite(part, sizeof part, 1, file))) abort();
  }
  fclose(file);
}

static void appends_and_scratch_files(void) {
  for (int i = 0; i < 20; i++) {
    FILE *log = fopen("log", "a"), *scratch = tmpfile(), *nothing = fopen("/dev/null", "w");
    fprintf(log, "%d\n", i), fprintf(scratch, "%d\n", i), fprintf(nothing, "%d\n", i);
    fclose(log), fclose(scratch), fclose(nothing);
  }
}

int main(int argc, char **argv) {
  static char space[1500 * MPI_BSEND_OVERHEAD];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Buffer_attach(space, sizeof space);
  turns_in_a_ring();
  turns_by_collectives();
  turns_by_a_window();
  turns_by_the_file_system();
  parts_through_stdio();
  appends_and_scratch_files();
  MPI_Barrier(MPI_COMM_WORLD);
  turns_by_messages();
  MPI_Finalize();
}
