// check: ranks=3 flags=-O1 needs=real-pages expect=clean
// Correct uses of point-to-point calls. Neighbouring messages differ in type, so a wrong pairing would be a finding.
#include <assert.h>
#include <mpi.h>
#include <stdlib.h>

enum { MANY = 12000, LARGE = 1 << 17 };
static int rank;

static void wildcards_completed_in_reverse(MPI_Comm comm) {
  int whole = rank, other = rank;
  double real = rank;
  if (rank == 0) {
    MPI_Request requests[3];
    MPI_Irecv(&whole, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Irecv(&real, 1, MPI_DOUBLE, 1, MPI_ANY_TAG, comm, &requests[1]);
    MPI_Irecv(&other, 1, MPI_INT, 1, 1, comm, &requests[2]);
    for (int i = 3; i-- > 0;) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    assert(whole == 1 && real == 1 && other == 1);
  } else if (rank == 1) {
    MPI_Send(&whole, 1, MPI_INT, 0, 1, comm);
    MPI_Send(&real, 1, MPI_DOUBLE, 0, 1, comm);
    MPI_Ssend(&other, 1, MPI_INT, 0, 1, comm);
  }
}

static void cancelled_receive_takes_nothing(MPI_Comm comm) {
  char letter = 0;
  float value = rank;
  if (rank == 0) {
    MPI_Request request;
    MPI_Irecv(&letter, 1, MPI_CHAR, 2, 2, comm, &request);
    MPI_Cancel(&request);
    MPI_Sendrecv(NULL, 0, MPI_INT, 2, 2, &value, 1, MPI_FLOAT, 2, 2, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(value == 2 && letter == 0);
    MPI_Irecv(&letter, 1, MPI_CHAR, MPI_ANY_SOURCE, 99, comm, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
  } else if (rank == 2) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 2, comm, MPI_STATUS_IGNORE);
    MPI_Rsend(&value, 1, MPI_FLOAT, 0, 2, comm);
  }
}

static void probed_message_is_overtaken(MPI_Comm comm) {
  short small = 3;
  long big = 4;
  if (rank == 1) {
    MPI_Request request;
    MPI_Isend(&small, 1, MPI_SHORT, 2, 3, comm, &request);
    MPI_Send(&big, 1, MPI_LONG, 2, 3, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else if (rank == 2) {
    MPI_Message message;
    for (int found = 0; !found;) MPI_Improbe(MPI_ANY_SOURCE, 3, comm, &found, &message, MPI_STATUS_IGNORE);
    MPI_Probe(1, 3, comm, MPI_STATUS_IGNORE);
    MPI_Recv(&big, 1, MPI_LONG, 1, 3, comm, MPI_STATUS_IGNORE);
    MPI_Mrecv(&small, 1, MPI_SHORT, &message, MPI_STATUS_IGNORE);
  }
}

static void persistent_ring(MPI_Comm comm) {
  int out, in, size = sizeof out + MPI_BSEND_OVERHEAD;
  void *space = malloc(3 * size);
  MPI_Request requests[2];
  MPI_Buffer_attach(space, 3 * size);
  MPI_Recv_init(&in, 1, MPI_INT, (rank + 2) % 3, 4, comm, &requests[0]);
  MPI_Bsend_init(&out, 1, MPI_INT, (rank + 1) % 3, 4, comm, &requests[1]);
  for (out = 0; out < 3; out++) {
    MPI_Startall(2, requests);
    for (int left = 2, done, which[2]; left; left -= done) MPI_Waitsome(2, requests, &done, which, MPI_STATUSES_IGNORE);
    assert(in == out);
  }
  for (int i = 0; i < 2; i++) MPI_Request_free(&requests[i]);
  MPI_Buffer_detach(&space, &size);
  free(space);
}

static void strided_data_shifts_in_place(MPI_Comm comm) {
  MPI_Datatype evens;
  MPI_Status status;
  int *cells = malloc(2 * LARGE * sizeof *cells);
  for (int i = 0; i < 2 * LARGE; i++) cells[i] = rank;
  MPI_Type_vector(LARGE, 1, 2, MPI_INT, &evens);
  MPI_Type_commit(&evens);
  MPI_Sendrecv_replace(cells, 1, evens, rank < 2 ? rank + 1 : MPI_PROC_NULL, 5, rank ? rank - 1 : MPI_PROC_NULL, 5,
                       comm, &status);
  assert(cells[2] == (rank ? rank - 1 : 0) && cells[3] == rank &&
         status.MPI_SOURCE == (rank ? rank - 1 : MPI_PROC_NULL));
  MPI_Type_free(&evens);
  free(cells);
}

// More than the checker's inbox holds, and most of them with a handle that the library shares.
static void many_requests(MPI_Comm comm) {
  MPI_Request *requests = malloc(MANY * sizeof *requests);
  int *values = calloc(MANY, sizeof *values);
  for (int i = 0; i < MANY; i++) {
    if (rank == 0) MPI_Irecv(&values[i], 1, MPI_INT, 1, i % 7, comm, &requests[i]);
    else MPI_Isend(&rank, 1, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, i % 7, comm, &requests[i]);
  }
  MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
  assert(values[MANY - 1] == (rank == 0));
  free(values);
  free(requests);
}

static void across_groups(MPI_Comm comm) {
  MPI_Comm side, across;
  MPI_Request request;
  int value = rank, done = 0;
  MPI_Comm_split(comm, rank == 1, -rank, &side);
  MPI_Intercomm_create(side, 0, comm, rank == 1 ? 2 : 1, 6, &across);
  if (rank == 0) {
    MPI_Issend(&rank, 1, MPI_INT, 0, 6, across, &request);
    MPI_Request_free(&request);
    MPI_Recv(NULL, 0, MPI_INT, 0, 7, across, MPI_STATUS_IGNORE);
  } else if (rank == 1) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 6, across, &request);
    while (!done) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    assert(value == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 1, 7, across);
  }
  MPI_Comm_free(&across);
  MPI_Comm_free(&side);
}

static int query(void *calls, MPI_Status *status) {
  ++*(int *)calls;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}
static int forget(void *calls) { return MPI_SUCCESS; }
static int cancel(void *calls, int complete) { return MPI_SUCCESS; }

static void generalized_request(void) {
  int calls = 0, index;
  MPI_Request requests[2] = {MPI_REQUEST_NULL};
  MPI_Grequest_start(query, forget, cancel, &calls, &requests[1]);
  MPI_Grequest_complete(requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  assert(index == 1 && calls == 1);
}

int main(int argc, char **argv) {
  void (*const steps[])(MPI_Comm) = {wildcards_completed_in_reverse,
                                     cancelled_receive_takes_nothing,
                                     probed_message_is_overtaken,
                                     persistent_ring,
                                     strided_data_shifts_in_place,
                                     many_requests,
                                     across_groups};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    steps[i](comm);
    MPI_Comm_free(&comm);
  }
  generalized_request();
  MPI_Finalize();
}
