#include "mpi/deadlock/polling_loop.h"
#include "mpi/deadlock/blocked.h"

// The delay before a trace doubles each time that a loop turns out to do work, and the trace may be as long as the
// delay pays for. That keeps tracing to a few percent of the time spent in polling.
#define FIRST_DELAY (50 * MILLISECOND)
#define DELAY_PER_INSTRUCTION (50 * MICROSECOND)
#define TIME_FOR_OTHER_THREADS (50 * MILLISECOND)
#define TIME_BETWEEN_LOOKS MILLISECOND
enum { MOST_DOUBLINGS = 6, PAUSE_PER_EFFORT = 8 };

typedef struct {
  Time polling_since;
  unsigned doublings, invitations_seen;
  bool has_begun, is_invited;
  TestCondition *conditions;
  size_t condition_count;
} Polling;

THREAD_LOCAL bool polling_loop_is_traced;
static THREAD_LOCAL Polling polling;
// A rank is stalled only while all of its threads wait at once, so one that begins to wait has the others traced too.
static unsigned invitations;

static Time delay(void) { return FIRST_DELAY << polling.doublings; }

void polling_loop_consider(Time now, bool is_new_loop) {
  unsigned invited = __atomic_load_n(&invitations, __ATOMIC_RELAXED);
  if (is_new_loop) polling.polling_since = now, polling.invitations_seen = invited;
  if (polling_loop_is_traced) return;
  polling.is_invited = invited != polling.invitations_seen;
  polling.invitations_seen = invited;
  polling_loop_is_traced = polling.is_invited || now - polling.polling_since >= delay();
}

void polling_loop_add_condition(const TestCondition *condition) {
  polling.conditions = with_room(polling.conditions, polling.condition_count, sizeof *condition);
  polling.conditions[polling.condition_count++] = *condition;
}

void polling_loop_end_trace(void) {
  rs_loop_trace_end();
  rs_private_free(polling.conditions);
  polling =
      (Polling){time_now(), polling.doublings, __atomic_load_n(&invitations, __ATOMIC_RELAXED), .conditions = NULL};
  polling_loop_is_traced = false;
}

// ---- The wait that stands for the loop ----

// Any thread may describe it.
typedef struct {
  Wait wait;
  const TestCondition *conditions;
  size_t condition_count;
  const LoopTrace *trace;
  Time began, next_look;
  bool sleeps, others_can_run;
} LoopWait;

// Another thread that can run may want a lock that the loop holds at this point, and lets go of in each round.
static bool must_go_round(LoopWait *loop, Time now) {
  if (rs_loop_memory_has_changed(loop->trace)) return true;
  if (now - loop->began < TIME_FOR_OTHER_THREADS) return false;
  channel_lock();
  loop->others_can_run = blocked_generation() == RUNNING;
  channel_unlock();
  return loop->others_can_run;
}

static Progress poll_loop(Wait *wait) {
  LoopWait *loop = (LoopWait *)wait;
  for (const TestCondition *condition = loop->conditions; condition < loop->conditions + loop->condition_count;
       condition++)
    if (condition->may_hold(wait->call, condition)) return PROGRESS_OVER;
  if (loop->sleeps) nanosleep(&(struct timespec){.tv_nsec = 100 * MICROSECOND}, NULL); // spares the core, as it did
  Time now = time_now();
  if (now < loop->next_look) return PROGRESS_BLOCKED;
  if (must_go_round(loop, now)) return PROGRESS_OVER;
  loop->next_look = now + TIME_BETWEEN_LOOKS + PAUSE_PER_EFFORT * smaller(time_now() - now, TIME_BETWEEN_LOOKS);
  return PROGRESS_BLOCKED;
}

// The rank is stalled by now, so memory that has not changed yet never will.
static void describe_loop(Wait *wait, Dependencies *dependencies) {
  const LoopWait *loop = (LoopWait *)wait;
  if (rs_loop_memory_has_changed(loop->trace)) return;
  dependencies_any(dependencies);
  for (size_t i = 0; i < loop->condition_count; i++) {
    size_t offered = dependencies_offered(dependencies);
    loop->conditions[i].describe(wait->call, &loop->conditions[i], dependencies);
    if (dependencies_offered(dependencies) == offered) dependencies_unknown(dependencies);
  }
}

// The test that it waits in has failed already. The loop then goes round once more, and sees for itself what is new.
static void wait_in_place_of_loop(Call *call, const LoopTrace *trace, bool sleeps) {
  CHECK(polling.condition_count > 0);
  if (!polling.is_invited) __atomic_add_fetch(&invitations, 1, __ATOMIC_RELAXED);
  LoopWait loop = {{call, poll_loop, describe_loop, .is_polling_loop = true, .released = true},
                   polling.conditions,
                   polling.condition_count,
                   trace,
                   time_now(),
                   .sleeps = sleeps};
  wait_for(&loop.wait);
  if (!loop.others_can_run) polling.doublings = 0;
  else polling.doublings += polling.doublings < MOST_DOUBLINGS;
}

// ---- Following a round ----

static bool goes_on_tracing(Call *call) {
  if (!polling.has_begun) return polling.has_begun = rs_loop_trace_begin((size_t)(delay() / DELAY_PER_INSTRUCTION));
  size_t before = polling.condition_count;
  if (!on_traced_call(call)) return false;
  LoopVerdict verdict = rs_loop_trace_call(polling.condition_count > before);
  if (verdict.state != LOOP_REPEATS) return verdict.state == LOOP_UNDECIDED;
  polling.condition_count = before; // this call is also the first of the round
  wait_in_place_of_loop(call, verdict.trace, verdict.sleeps);
  polling_loop_end_trace();
  return false;
}

void polling_loop_after_call(Call *call) {
  if (call->outer) return; // a callback's
  if (channel_is_open() && goes_on_tracing(call)) {
    rs_loop_trace_resume();
  } else if (polling_loop_is_traced) {
    polling.doublings += polling.doublings < MOST_DOUBLINGS;
    polling_loop_end_trace();
  }
}
