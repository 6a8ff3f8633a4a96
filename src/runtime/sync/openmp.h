// openmp.h: the order that OpenMP's constructs give, told around the calls of its run-time library.
// Each member of a team is a logical thread, and so is each section. All explicit tasks share one more.
#pragma once
#include "runtime/base/base.h"

void openmp_start(void); // before all else here

typedef struct Team Team;
typedef struct {
  void (*function)(void *);
  void *data;
} RegionBody;

Team *team_begin(RegionBody body);
void team_end(Team *team);
RegionBody member_begin(Team *team); // on each of its threads, around the body
void member_end(void);

// Call before a barrier, a taskwait or a task's creation, and pass the result to the function that follows it.
typedef struct LogicalThread LogicalThread;
LogicalThread *barrier_arrive(void);
void barrier_depart(LogicalThread *own);
LogicalThread *task_wait_begin(void);
void task_wait_end(LogicalThread *own);
typedef struct {
  LogicalThread *own;
  unsigned events;
} TaskCreation;
TaskCreation task_creation_begin(void);
void task_creation_end(TaskCreation creation);

void section_begin(void); // the one before has ended
void sections_end(void);

// For `ordered`, doacross loops and copyprivate.
void team_release(void);
void team_acquire(void);
