#include "runtime/sync/openmp.h"
#include "runtime/sync/threads.h"

typedef struct Member Member;

struct Team {
  RegionBody body;
  VectorClock *at_start;
  LogicalThread *parent;
  Member *members;
  SyncObject barriers[2]; // in turn, or a fast thread's next arrival would reach those still leaving this barrier
  SyncObject ordered, end;
};

struct Member {
  Team *team;
  Member *outer, *next; // of the same thread in the enclosing region; in the team
  LogicalThread *thread;
  unsigned barriers;
  // The sections that a thread happens to run one after the other could as well run at once.
  LogicalThread *section;
  VectorClock *before_sections;
};

static THREAD_LOCAL Member *member; // NULL outside a region's body

// Whatever a thread runs while it waits in the library is a task, but the library does not say whose.
static LogicalThread *tasks;

void openmp_start(void) {
  if (!tasks) tasks = thread_fork(NULL);
}

// ---- Tasks ----

LogicalThread *task_wait_begin(void) { return thread_switch(tasks); }
void task_wait_end(LogicalThread *own) { thread_hand_over(tasks, own); }

TaskCreation task_creation_begin(void) {
  LogicalThread *own = thread_switch(tasks);
  thread_hand_over(own, tasks);
  thread_tick(); // or an earlier wait for tasks would cover this one too
  return (TaskCreation){own, thread_event_count()};
}

// The task's creator comes after it only if the library ran it on the spot.
void task_creation_end(TaskCreation creation) {
  if (thread_event_count() == creation.events) thread_switch(creation.own);
  else task_wait_end(creation.own);
}

// ---- Sections ----

static void end_section(void) {
  thread_hand_over(member->section, member->thread);
  thread_end(member->section);
}

void section_begin(void) {
  if (!member) return;
  if (member->before_sections) end_section();
  else member->before_sections = thread_release();
  member->section = thread_fork(member->before_sections);
  thread_switch(member->section);
}

void sections_end(void) {
  if (!member || !member->before_sections) return;
  end_section();
  vector_clock_drop(member->before_sections);
  member->before_sections = NULL;
}

// ---- Barriers ----

LogicalThread *barrier_arrive(void) {
  sections_end(); // they may have been cancelled
  if (member) sync_release(&member->team->barriers[member->barriers % 2]);
  return task_wait_begin();
}

void barrier_depart(LogicalThread *own) {
  task_wait_end(own);
  if (member) sync_acquire(&member->team->barriers[member->barriers++ % 2]);
}

void team_release(void) {
  if (member) sync_release(&member->team->ordered);
}

void team_acquire(void) {
  if (member) sync_acquire(&member->team->ordered);
}

// ---- Regions ----

Team *team_begin(RegionBody body) {
  Team *team = NEW(Team, 1);
  team->body = body;
  team->at_start = thread_release();
  team->parent = thread_switch(tasks);
  parallel_region_begin();
  return team;
}

RegionBody member_begin(Team *team) {
  Member *own = NEW(Member, 1);
  *own = (Member){.team = team, .outer = member, .thread = thread_fork(team->at_start)};
  own->next = __atomic_exchange_n(&team->members, own, __ATOMIC_RELAXED);
  member = own;
  thread_switch(own->thread);
  return team->body;
}

// The region's closing barrier follows.
void member_end(void) {
  CHECK(member);
  sections_end();
  sync_release(&member->team->end);
  member = member->outer;
  task_wait_begin();
}

void team_end(Team *team) {
  sync_release(&team->end); // for the tasks
  parallel_region_end();
  thread_switch(team->parent);
  sync_acquire(&team->end);
  for (Member *each = team->members, *next; each; each = next) {
    next = each->next;
    thread_end(each->thread);
    rs_private_free(each);
  }
  SyncObject *objects[] = {&team->barriers[0], &team->barriers[1], &team->ordered, &team->end};
  for (size_t i = 0; i < COUNT_OF(objects); i++) sync_destroy(objects[i]);
  vector_clock_drop(team->at_start);
  rs_private_free(team);
}
