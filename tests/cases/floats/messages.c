// check: ranks=2 flags=-O1 needs=translator expect=invalid-float
// NaNs travel among padding and fill values, in derived types, packed and in collectives.
#include <math.h>
#include <mpi.h>
#include <stdio.h>

typedef struct {
  float weight;
  char kind;
  double speed;
} Particle;
static volatile double zero;
static int rank;

static void among_padding(void) {
  Particle particles[3];
  for (int i = 0; i < 3 && rank == 1; i++) {
    particles[i].weight = NAN;
    particles[i].kind = 'e';
    particles[i].speed = i;
  }
  if (rank == 1) particles[0].speed = zero * INFINITY;
  if (rank == 1) particles[2].speed = zero / zero; // <- here: invalid-float "on rank 1, 0 / 0"
  MPI_Bcast(particles, sizeof particles, MPI_BYTE, 1, MPI_COMM_WORLD);
  if (rank == 0) printf("%g %g %g\n", particles[2].weight, particles[1].speed, particles[2].speed);
}

static void into_a_column(void) {
  float row[4] = {1, 2, 3, 4}, grid[4][4] = {{0}};
  char packed[64];
  int position = 0;
  MPI_Datatype column;
  MPI_Request request;
  MPI_Type_vector(4, 1, 4, MPI_FLOAT, &column);
  MPI_Type_commit(&column);
  row[2] = sqrtf((float)zero - 3); // <- here: invalid-float "sqrtf(-3)"
  MPI_Pack(row, 4, MPI_FLOAT, packed, sizeof packed, &position, MPI_COMM_WORLD);
  MPI_Irecv(&grid[0][1], 1, column, 1 - rank, 0, MPI_COMM_WORLD, &request);
  MPI_Send(packed, position, MPI_PACKED, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%g\n", grid[2][1]);
  MPI_Type_free(&column);
}

static void reduced_and_written(void) {
  double mine = rank ? 1 : INFINITY - 1 / zero, total; // <- here: invalid-float "reaches a reduction"
  MPI_Allreduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  printf("%g\n", total);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "field", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
  double field[2] = {NAN, rank / zero}; // <- here: invalid-float "reaches a file"
  MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof field, field, 2, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  among_padding();
  into_a_column();
  reduced_and_written();
  MPI_Finalize();
}
