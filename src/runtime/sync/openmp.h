// openmp.h: the order that OpenMP's constructs give, whichever run-time library tells of them.
#pragma once
#include "runtime/sync/order.h"

// ---- Regions ----

typedef struct Team Team;
Team *team_begin(const Site *caller);
void team_end(Team *team);
// On each of its threads. The region's last barrier follows the body, and needs no barrier_depart.
void member_begin(Team *team, unsigned number, unsigned size);

typedef struct {
  StackId opened;
  const Site *site; // in the thread that opened it
} RegionFacts;
RegionFacts enclosing_region(unsigned outwards); // 0 is the calling thread's own; both are empty if there is none

void barrier_arrive(void);
void barrier_depart(bool waits_for_all);
void section_begin(void); // the one before has ended
void sections_end(void);
// For `ordered`, doacross loops and copyprivate.
void team_release(void);
void team_acquire(void);
void team_acquire_ahead(void); // before the wait

// ---- Tasks ----

typedef struct {
  uintptr_t address;
  bool writes;
} Dependence;

typedef struct {
  SyncKey id, parent, start, group;
  Team *team;
  unsigned barriers; // that its team has passed
  unsigned dependence_count;
  Dependence *dependences; // from rs_private_alloc
  uintptr_t code;          // tells the construct
} Task;

// Returns a child of the running task. It may be copied, and each copy be run.
Task task_create(uintptr_t code);
void task_release_start(const Task *task); // after more has been done on its behalf
void task_created(const Task *task);       // once the library has it

typedef struct {
  Task *task;
  LogicalThread *logical;
  bool was_paused;
} Interrupted;
Interrupted task_begin(Task *task); // or goes on with it
void task_suspend(Task *task, Interrupted outer);
void task_end(Task *task, Interrupted outer, bool ran_on_the_spot);

bool runs_explicit_task(void);

void tasks_await_children(void); // these three follow the wait
void tasks_await_dependence(Dependence dependence);
void taskgroup_end(void);
void taskgroup_begin(void);

// Work that one thread happens to do all by itself counts as ordered. So the first few times that a thread takes or
// offers work at `code`, it waits a few milliseconds for another to take some. On odd ranks it lets all other work
// overtake what it has taken, and lets another thread have a lock before it takes that again.
void work_offered(uintptr_t code);
void work_taken(uintptr_t code);
void lock_given_up(uintptr_t code);
