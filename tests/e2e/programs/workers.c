// A manager spawns workers, which play the scenario that the first argument names. A second one is their program.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLAYS(name) (!strcmp(argv[1], name))

static MPI_Comm spawn(int argc, char **argv) {
  MPI_Comm workers;
  char *program = argv[argc > 2 ? 2 : 0], *first[] = {argv[1], NULL}, *second[] = {"idle", NULL};
  if (PLAYS("several"))
    MPI_Comm_spawn_multiple(2, (char *[]){program, program}, (char **[]){second, first}, (int[]){1, 1},
                            (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 0, MPI_COMM_WORLD, &workers,
                            MPI_ERRCODES_IGNORE);
  else MPI_Comm_spawn(program, first, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &workers, MPI_ERRCODES_IGNORE);
  return workers;
}

int main(int argc, char **argv) {
  MPI_Comm other;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&other);
  int is_worker = other != MPI_COMM_NULL;
  if (!is_worker) other = spawn(argc, argv);
  if (is_worker ? PLAYS("worker-crashes") : PLAYS("manager-crashes")) abort();
  MPI_Barrier(other);
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  if (is_worker && PLAYS("several")) {
    usleep(300000); // the manager is gone by then
    void *volatile block = malloc(8);
    free(block);
    free(block);
  }
  return 0;
}
