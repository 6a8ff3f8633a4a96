// check: ranks=1 flags=-O0 compiler=gcc,clang expect=mpi-buffer,mpi-buffer-type
// Counts and datatypes that contradict stack, static and heap declarations.
#include "buffers.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

struct particle {
  int id;
  double position[3];
  int cell, owner;
};

struct grid {
  int rows;
  float *values;
};

static double table[4][4], after_table[4];
static double **rows;

static void share(void *buffer, int count) {
  USE(buffer, count, MPI_INT); // <- here: mpi-buffer "counts has room for 12"
}

static void sizes(int n) {
  int counts[3] = {0};
  share(counts, 3);
  share(counts, 4);
  for (int count = 8; count <= 9; count++) USE(table[2], count, MPI_DOUBLE); // <- here: mpi-buffer "room for 64"
  USE(after_table, 4, MPI_DOUBLE);
  double varying[n][2];
  for (int i = 0; i < n; i++) varying[i][0] = varying[i][1] = 0;
  USE(varying, 2 * n, MPI_DOUBLE);
  USE(varying, 2 * n + 1, MPI_DOUBLE); // <- here: mpi-buffer "varying has room for 48"
  char name[8] = "";
  USE(name, 9, MPI_CHAR); // <- here: mpi-buffer "name has room for 8"
  MPI_Datatype column;
  MPI_Type_vector(4, 1, 4, MPI_DOUBLE, &column);
  MPI_Type_commit(&column);
  USE(&table[0][3], 1, column);
  USE(&table[1][0], 1, column); // <- here: mpi-buffer "table"
  MPI_Type_free(&column);
}

static void members(void) {
  struct particle particles[2] = {0};
  double *second = particles[1].position;
  USE(second, 4, MPI_DOUBLE); // <- here: mpi-buffer "position in particles has room for 24"
  struct {
    int step, ghosts[2], inner[6];
  } row = {0};
  USE(row.ghosts, 3, MPI_INT); // <- here: mpi-buffer "ghosts in row"
  MPI_Datatype packed_tight;
  MPI_Type_create_struct(2, (int[]){1, 3}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &packed_tight);
  MPI_Type_commit(&packed_tight);
  USE(particles, 1, packed_tight); // <- here: mpi-buffer-type "position in particles holds double"
  MPI_Type_free(&packed_tight);
}

static void types(void) {
  size_t length = 1;
  int signed_count = -1;
  bool done[4] = {0};
  USE(&length, 1, MPI_INT);            // <- here: mpi-buffer-type "length holds size_t"
  USE(&signed_count, 1, MPI_UNSIGNED); // <- here: mpi-buffer-type
  USE(done, 1, MPI_INT);               // <- here: mpi-buffer-type
  USE(table, 2, MPI_LONG);             // <- here: mpi-buffer-type "table holds double"
}

static void heap(void) {
  double *weights = calloc(8, sizeof *weights);
  USE(weights + 2, 2, MPI_FLOAT); // memory from malloc has no type of its own
  USE(&weights, 1, MPI_DOUBLE);   // <- here: mpi-buffer-type "holds double *"
  struct grid *grid = malloc(sizeof *grid);
  *grid = (struct grid){4, calloc(4, sizeof(float))};
  USE(grid->values, 4, MPI_INT);
  rows = calloc(2, sizeof *rows);
  USE(rows, 2, MPI_DOUBLE);
  rows[0] = rows[1] = weights;
  USE(rows, 2, MPI_DOUBLE); // <- here: mpi-buffer-type "behind rows holds double *"
  free(rows);
  free(grid->values);
  free(grid);
  free(weights);
}

static void arguments(void) {
  MPI_Status statuses[1], spare[2] = {0};
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Waitall(2, requests, spare);
  int dimensions[2] = {0}, more[4] = {0};
  MPI_Dims_create(1, 4, more);
  MPI_Waitall(1, requests, statuses);
  USE(dimensions, 2, MPI_INT);
  static int shape[2], next[2];
  USE(next, 2, MPI_INT);
  MPI_Dims_create(1, 3, shape); // <- here: mpi-buffer "shape has room for 8"
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  sizes(argc + 2);
  members();
  types();
  heap();
  arguments();
  MPI_Finalize();
}
