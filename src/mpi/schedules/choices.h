// choices.h: follows the schedule of --replay or --schedules, and tells the supervisor of each choice that is made.
// record/schedule.h has the terms. All but the first two functions need the channel's lock.
#pragma once
#include "mpi/transport/channel.h"
#include "record/schedule.h"

enum { NOT_FORCED = -1 };

typedef struct {
  bool is_on;
  bool explores; // choices and their alternatives are wanted
  int forcing;   // forced choices that have begun and are not yet made
} Schedule;
extern Schedule schedule;

typedef struct ChoiceSite ChoiceSite;
typedef struct {
  ChoiceSite *site;
  ChoiceName name;
  int forced;
  int64_t begun, made; // the latter is 0 until it is
  StackId stack;
  const char *function;
} Choice;

void schedule_start(void); // once the world is known
void schedule_finish(void);
void schedule_watch(void);              // now and then while `forcing`; needs no lock
_Noreturn void schedule_is_stuck(void); // the job has come to a deadlock with a forced choice

// The call's next choice, whose forced value is below `limit`. A test that has failed for too long is forced no more.
Choice choice_begin(Call *call, int tag, int limit, bool is_test);
void choice_make(Choice *choice, int value, bool is_index);
void choice_abandon(Choice *choice, bool is_test); // a test has found nothing, or a receive is cancelled
bool choice_wants_alternatives(const Choice *choice);
void choice_offer(const Choice *choice, int value);
void choice_drop_alternatives(void);
