// Three ranks. Rank 0 takes a message from each of the others, in the way that the first argument names; rank 2's is
// late. The second argument says what depends on which came first.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int values[2];

static int by_receives(void) {
  for (int i = 0; i < 2; i++) MPI_Recv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return values[0];
}

static int by_requests(void) {
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++) MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[i]);
  for (int i = 2; i--;) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  return values[0];
}

static int by_persistent_request(void) {
  int value;
  MPI_Request request;
  MPI_Datatype one;
  MPI_Type_contiguous(1, MPI_INT, &one);
  MPI_Type_commit(&one);
  MPI_Recv_init(&value, 1, one, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
  MPI_Type_free(&one);
  for (int i = 0; i < 2; i++) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    values[i] = value;
  }
  MPI_Request_free(&request);
  return values[0];
}

static int by_probes(void) {
  for (int i = 0; i < 2; i++) {
    MPI_Status status;
    for (int found = 0; !found;) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    MPI_Recv(&values[i], 1, MPI_INT, status.MPI_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  return values[0];
}

static int by_matched_probes(void) {
  for (int i = 0; i < 2; i++) {
    MPI_Message message;
    MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&values[i], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  }
  return values[0];
}

static int by_indices(int tests, int answers) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  int indices[2], count = 0;
  for (int i = 0; i < 2; i++) MPI_Irecv(&values[i], 1, MPI_INT, i + 1, 0, MPI_COMM_WORLD, &requests[i]);
  while (tests && !count) MPI_Testsome(2, requests, &count, indices, statuses);
  if (!tests) MPI_Waitany(2, requests, indices, statuses);
  if (answers) MPI_Send(NULL, 0, MPI_BYTE, 2, 1, MPI_COMM_WORLD);
  MPI_Waitall(2, requests, statuses);
  return values[indices[0]];
}

// Rank 2 sends only once rank 0 has its first message.
static int in_turn(void) {
  MPI_Recv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(NULL, 0, MPI_BYTE, 2, 1, MPI_COMM_WORLD);
  MPI_Recv(&values[1], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return values[0];
}

static int receive(const char *way) {
  if (!strcmp(way, "requests")) return by_requests();
  if (!strcmp(way, "persistent")) return by_persistent_request();
  if (!strcmp(way, "probes")) return by_probes();
  if (!strcmp(way, "matched-probes")) return by_matched_probes();
  if (!strncmp(way, "waitany", 7)) return by_indices(0, !strcmp(way, "waitany-in-turn"));
  if (!strcmp(way, "testsome")) return by_indices(1, 0);
  return !strcmp(way, "receives-in-turn") ? in_turn() : by_receives();
}

int main(int argc, char **argv) {
  int rank, status = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank) {
    if (rank == 2 && strstr(argv[1], "in-turn")) MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (rank == 2) usleep(300000);
    MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  } else {
    char input[32] = "";
    if (!strcmp(argv[2], "nothing") && !fgets(input, sizeof input, stdin)) strcpy(input, "no input\n");
    double start = MPI_Wtime();
    int first = receive(argv[1]);
    printf("%stook %.1f s\n", input, MPI_Wtime() - start + first);
    if (!strcmp(argv[2], "output")) printf("first was rank %d\n", first);
    if (!strcmp(argv[2], "status")) status = first == 2 ? 3 : 0;
    if (!strcmp(argv[2], "deadlock") && first == 2)
      MPI_Recv(NULL, 0, MPI_BYTE, 1, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return status;
}
