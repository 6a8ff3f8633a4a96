#include "mpi/transport/connection.h"
#include "mpi/core/empty_request.h"
#include "mpi/transport/time.h"
#include "record/collector.h"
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

static CollectorAddress ask_collector(CollectorStep step, CollectorAddress to) {
  CollectorAddress own = {0};
  rs_ask(RECORD_COLLECTOR, &(CollectorRecord){step, to}, sizeof(CollectorRecord), &own, sizeof own);
  return own;
}

// No rank goes on before its findings have a way to rank 0's collector, or are known to have none.
static void unite_collectors(MPI_Comm everyone, bool is_apart) {
  MPI_Request request;
  CollectorAddress first = {0};
  if (world.rank == 0) first = ask_collector(COLLECTOR_LISTEN, first);
  REAL(MPI_Ibcast)(&first, sizeof first, MPI_BYTE, 0, everyone, &request);
  await_all_ranks(&request);
  if (is_apart) ask_collector(COLLECTOR_CONNECT, first);
  REAL(MPI_Ibarrier)(everyone, &request);
  await_all_ranks(&request);
}

// A lone process makes no collective call: MPICH 4.0 crashes on a nonblocking one in a session that has no world.
void connection_open(MPI_Comm everyone) {
  MPI_Request request = MPI_REQUEST_NULL;
  REAL(MPI_Comm_group)(everyone, &everybody);

  uint64_t collector = world.size > 1 ? ask_collector(COLLECTOR_IDENTIFY, (CollectorAddress){0}).id : 0;
  struct {
    uint64_t job, collector;
  } first = {0, collector};
  if (world.rank == 0 && getrandom(&first.job, sizeof first.job, 0) < 0)
    rs_fail("the system has no source of random numbers");
  if (world.size > 1) REAL(MPI_Ibcast)(&first, sizeof first, MPI_BYTE, 0, everyone, &request);
  await_all_ranks(&request);
  rs_set_rank(world.rank, world.size, first.job);

  channel_prepare(first.job);
  int is_apart = collector && first.collector && collector != first.collector, any_apart = false;
  if (world.size > 1) REAL(MPI_Iallreduce)(&is_apart, &any_apart, 1, MPI_INT, MPI_MAX, everyone, &request);
  await_all_ranks(&request); // and all have prepared their inboxes
  if (any_apart) unite_collectors(everyone, is_apart);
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
