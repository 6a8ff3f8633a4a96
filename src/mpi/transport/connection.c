#include "mpi/transport/connection.h"
#include "mpi/core/empty_request.h"
#include "mpi/transport/time.h"
#include <sched.h>
#include <sys/random.h>

// Ranks leave MPI_Init together, so one that stays silent for this long will never speak.
#define GREETING_TIME (10 * SECOND + world.size * (20 * MILLISECOND))

static MPI_Request never_done; // asking about it makes the library move all else on
static MPI_Group everybody;

static void await_all_ranks(MPI_Request *request) {
  Time deadline = time_now() + GREETING_TIME;
  for (int done = 0; REAL(MPI_Test)(request, &done, MPI_STATUS_IGNORE), !done; sched_yield())
    if (time_now() > deadline)
      rs_fail("another rank of this job does not run under ranksan; put ranksan in front of every program that the "
              "launcher starts");
}

// A lone process makes no collective call: MPICH 4.0 crashes on a nonblocking one in a session that has no world.
void connection_open(MPI_Comm everyone) {
  MPI_Request request = MPI_REQUEST_NULL;
  REAL(MPI_Comm_group)(everyone, &everybody);

  uint64_t job = 0;
  if (world.rank == 0 && getrandom(&job, sizeof job, 0) < 0) rs_fail("the system has no source of random numbers");
  if (world.size > 1) REAL(MPI_Ibcast)(&job, 1, MPI_UINT64_T, 0, everyone, &request);
  await_all_ranks(&request);
  rs_set_rank(world.rank, world.size, job);

  channel_prepare(job);
  if (world.size > 1) REAL(MPI_Ibarrier)(everyone, &request);
  await_all_ranks(&request);
  channel_open(everyone);
  never_done = empty_request_start();
}

MPI_Group connection_group(void) { return everybody; }

void connection_nudge(void) {
  int is_done;
  if (channel_is_open()) REAL(MPI_Request_get_status)(never_done, &is_done, MPI_STATUS_IGNORE);
}

void connection_close(void) {
  channel_close();
  REAL(MPI_Group_free)(&everybody);
  REAL(MPI_Grequest_complete)(never_done);
  REAL(MPI_Wait)(&never_done, MPI_STATUS_IGNORE);
}

// Nonblocking collectives cannot be taken for the blocking ones that an unchecked rank goes on to call.
void connection_open_for_world(void) {
  if (channel_is_open()) return;
  MPI_Comm everyone;
  MPI_Request request;
  REAL(MPI_Comm_idup)(MPI_COMM_WORLD, &everyone, &request);
  await_all_ranks(&request);
  connection_open(everyone);
}
