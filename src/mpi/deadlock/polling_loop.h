// polling_loop.h: turns a loop of tests that can do nothing but repeat itself into a wait, which the search for
// deadlock then treats like any other. All of it is about the calling thread, and runs without the lock.
//
// When tests have failed for a while, the runtime traces one round of the loop (rs_loop_trace_begin), and this file
// collects what the round's tests ask for.
#pragma once
#include "mpi/deadlock/wait.h"
#include "mpi/transport/time.h"

// Something that a failed test has asked for. The functions get a copy of it.
typedef struct TestCondition TestCondition;
struct TestCondition {
  bool (*may_hold)(Call *call, const TestCondition *condition); // if not, the test would fail again
  void (*describe)(Call *call, const TestCondition *condition, Dependencies *dependencies); // as Wait.describe
  Word handle;
  int source, tag;
};

extern THREAD_LOCAL bool polling_loop_is_traced;
// While that is set, call this at the end of every MPI call. It may wait.
void polling_loop_after_call(Call *call);

// In dispatch/events.c. Returns whether the call has changed nothing, and would do the same again as long as none of
// the conditions that it adds holds.
bool on_traced_call(Call *call);
void polling_loop_add_condition(const TestCondition *condition);

// ---- For wait_tested ----

void polling_loop_consider(Time now, bool is_new_loop); // now and then, after a test has failed
void polling_loop_end_trace(void);
