// When the program may call MPI.
#include "mpi/dispatch/lifecycle.h"
#include "mpi/buffers/ownership.h"
#include "mpi/chapters/quarantine.h"
#include "mpi/collectives/ahead.h"
#include "mpi/collectives/setup_calls.h"
#include "mpi/core/threading.h"
#include "mpi/datatypes/datatype.h"
#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/finalize_barrier.h"
#include "mpi/deadlock/skipped.h"
#include "mpi/dispatch/run.h"
#include "mpi/ordering/file_clock.h"
#include "mpi/p2p/buffered.h"
#include "mpi/p2p/matching.h"
#include "mpi/p2p/probe.h"
#include "mpi/p2p/unreceived.h"
#include "mpi/requests/registry.h"
#include "mpi/rma/window.h"
#include "mpi/schedules/choices.h"
#include "mpi/transport/connection.h"

#include <unistd.h>

World world;

static bool had_session; // some libraries' objects outlive their session
static pid_t process;    // that started MPI; its forked children have nothing to finalize
static StackId started_at, finished_at;
static const char *started_by;

static Related start_of_mpi(void) {
  return (Related){.label = LABEL_MPI_STARTED, .stack = started_at, .text = started_by};
}

// ---- Admitting a call ----

static bool comes_from(const Call *call, ModuleRole role) {
  Frame caller;
  return rs_frames_at(&call->site, &caller, 1) == 1 && rs_role_of(caller.code) == role;
}

__attribute__((noinline)) static bool admit_untimely(Call *call) {
  // A Fortran binding converts its handles first. The call that the program wrote comes next, and is the one to name.
  if (call_is(call, TRAIT_CONVERSION) && comes_from(call, MODULE_MPI_BINDING)) return false;
  // The library itself is at work although no call of the program's led into it.
  if (!process && comes_from(call, MODULE_MPI)) rs_fail(UNSEEN_MPI_CALLS);
  bool survives = call_is(call, TRAIT_NO_CODE) && !call_is(call, TRAIT_CONVERSION);
  Finding finding = {.fault = finished_at ? FAULT_CALL_AFTER_FINALIZE : FAULT_CALL_BEFORE_INIT,
                     .flags = survives ? 0 : FINDING_ENDS_JOB};
  if (finished_at) rs_relate(&finding, (Related){.label = LABEL_MPI_FINISHED, .stack = finished_at});
  call_raise(call, &finding);
  if (!survives) job_end();
  return true;
}

inline bool lifecycle_admit(Call *call) {
  if (UNLIKELY(!library_is_usable()))
    return call_is(call, TRAIT_ANY_TIME) || (had_session && call_is(call, TRAIT_NO_CODE)) || admit_untimely(call);
  threading_enter(call);
  ownership_check_frames(call);
  return true;
}

// ---- Starting ----

// Leaks wait until the exit: a handle that a destructor frees too late is one fault, and not also a leak.
static void at_exit(void) {
  if (getpid() != process || job_is_ending) return;
  Call *call = call_current();
  if (world.phase != PHASE_RUNNING) handles_report_leaks(0, HANDLE_REQUEST);
  else if (!call) rs_raise(&(Finding){.fault = FAULT_NO_FINALIZE, .stack = started_at, .texts = {started_by}});
  else if (!call->reported) RAISE(call, EXIT_INSIDE_CALL, .related = {start_of_mpi()});
}

// A window that is left makes MPICH abort in MPI_Finalize, and then there is no exit.
static void at_crash(void) {
  if (world.is_closed && world.phase == PHASE_RUNNING) handles_report_leaks(HANDLE_WIN, HANDLE_WIN + 1);
}

static void start_library(void) {
  if (library_is_usable()) return;
  world.is_closed = false;
  errors_start();
  if (process) return;
  process = getpid();
  datatypes_start();
  rs_at_exit(at_exit);
  rs_at_library_crash(at_crash);
}

static void settle_skipped_waits(Call *call) {
  channel_lock();
  ahead_report_missed();
  channel_unlock();
  skipped_settle(call);
}

// Inside MPI_Finalize, after the program's own callbacks, while MPI still works.
static void close_modules(Call *call) {
  if (world.is_closed) return;
  schedule_finish();
  blocked_for_good(call);
  matching_dismiss_senders(true);
  windows_settle(call);
  check_finalize_call(call);
  windows_close();
  report_unreceived_messages(call);
  if (channel_is_open()) settle_skipped_waits(call);
  report_probed_messages();
  report_leaked_requests();
  destroy_freed_requests();
  if (channel_is_open()) {
    finalize_barrier(call);
    connection_close();
  }
  blocked_for_good(NULL);
  // These may block in the library, so they wait until no rank needs this one's channel.
  shared_windows_close();
  exported_heaps_close();
  detach_buffer_at_finalize(call);
  quarantine_empty();
  errors_finish();
  counters_print();
  world.is_closed = true;
}

static void tell_supervisor(RecordType type) {
  uint32_t verdict;
  rs_ask(type, NULL, 0, &verdict, sizeof verdict);
}

void prepare_world(Call *call) {
  if (world.phase != PHASE_UNSTARTED) {
    RAISE(call, SECOND_INIT, .flags = FINDING_ENDS_JOB, .related = {start_of_mpi()});
    job_end();
  }
  tell_supervisor(RECORD_STARTING);
}

// An open session makes most calls legal, but not this one.
void check_world_runs(Call *call) {
  if (world.phase != PHASE_RUNNING) admit_untimely(call);
}

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, in reverse order, so ours follows all the program's.
static int close_world(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  threading_check_finalize(call_current()); // only now: a callback may have stopped a progress thread
  close_modules(call_current());
  return MPI_SUCCESS;
}

static void learn_world(void) {
  int *tag_limit, found, key, level = MPI_THREAD_MULTIPLE;
  REAL(MPI_Comm_rank)(MPI_COMM_WORLD, &world.rank);
  REAL(MPI_Comm_size)(MPI_COMM_WORLD, &world.size);
  REAL(MPI_Comm_get_attr)(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&tag_limit, &found);
  if (found) world.tag_limit = *tag_limit;
  if (!had_session) REAL(MPI_Query_thread)(&level);
  threading_start(level, start_of_mpi());
  REAL(MPI_Comm_create_keyval)(MPI_COMM_NULL_COPY_FN, close_world, &key, NULL);
  REAL(MPI_Comm_set_attr)(MPI_COMM_SELF, key, NULL);
  REAL(MPI_Comm_free_keyval)(&key);
}

void start_world(Call *call) {
  start_library();
  world.phase = PHASE_RUNNING;
  started_at = call_stack(call);
  started_by = call_name(call);
  catch_fatal_errors(MPI_COMM_WORLD);
  catch_fatal_errors(MPI_COMM_SELF);
  learn_world();

  Handle *everyone = handle_adopt(HANDLE_COMM, (Word)MPI_COMM_WORLD, NULL);
  Handle *alone = handle_adopt(HANDLE_COMM, (Word)MPI_COMM_SELF, NULL);
  connection_open_for_world();
  file_clock_start();
  schedule_start();
  on_handle_made(call, everyone);
  on_handle_made(call, alone);
}

// Each session has a thread level of its own, and a call does not say which session it belongs to.
void start_session(Call *call) {
  start_library();
  __atomic_add_fetch(&world.sessions, 1, __ATOMIC_RELAXED);
  had_session = true;
  threading_allow_all();
#if LIBRARY_HAS_SESSIONS
  MPI_Group everyone;
  MPI_Session session = (MPI_Session)arg_handle(call, ARG_session)->value;
  if (world.size || REAL(MPI_Group_from_session_pset)(session, "mpi://WORLD", &everyone) != MPI_SUCCESS) return;
  REAL(MPI_Group_rank)(everyone, &world.rank);
  REAL(MPI_Group_size)(everyone, &world.size);
  REAL(MPI_Group_free)(&everyone);
#else
  (void)call;
#endif
}

// ---- Ending ----

static void finish_library(Call *call) {
  finished_at = call_stack(call);
  if (library_is_usable()) return;
  if (!world.has_leftovers) rs_library_let_go();
  tell_supervisor(RECORD_FINALIZED);
}

int finish_world(Call *call) {
  int code = call_real(call);
  world.phase = PHASE_FINISHED;
  finish_library(call);
  return code;
}

int finish_session(Call *call) {
  if (world.sessions == 1 && world.phase != PHASE_RUNNING) close_modules(call);
  quarantine_empty(); // the objects may be this session's
  int code = call_real(call);
  __atomic_sub_fetch(&world.sessions, 1, __ATOMIC_RELAXED);
  finish_library(call);
  return code;
}

int abort_job(Call *call) {
  job_is_ending = true;
  rs_end_job(END_JOB_ABORT, (int)arg(call, ARG_errorcode));
  return call_real(call);
}
