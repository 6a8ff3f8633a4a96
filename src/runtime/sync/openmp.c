#include "runtime/sync/openmp.h"
#include "runtime/base/channel.h"
#include <time.h>

enum { WAITS_FOR_EACH_CONSTRUCT = 3, CONSTRUCT_BITS = 12 };
enum { NAP_NS = 250 * 1000, NAPS_FOR_TEAM = 40, NAPS_FOR_OFFER = 12, NAPS_FOR_TAKING = 24 };
enum { TEAM_ORDERED = 2, CHILDREN, DEPENDENCE_WRITTEN, DEPENDENCE_READ }; // keys within others; 0 and 1 are barriers

struct Team {
  Lock lock;
  SyncKey key;
  Site site;
  StackId opened;
  unsigned arrived;
  bool is_counted, gathers;
  Task primary; // the implicit task of thread 0
  struct {
    Task *task;
    uint32_t team_place;
    bool was_paused;
  } outer;
  // Only while the MPI layer reads clocks:
  bool has_logical_threads;
  VectorClock *at_start;
  LogicalThread *parent, **members;
  size_t member_count;
};

static THREAD_LOCAL Task *running, initial, of_worker;
static THREAD_LOCAL SyncKey last_key;
// The sections that a thread happens to run one after the other could as well run at once.
static THREAD_LOCAL struct {
  LogicalThread *member, *section;
  VectorClock *before;
} sections;

static LogicalThread *all_tasks;

static SyncKey new_key(void) { return last_key = key_within(last_key, (uintptr_t)&last_key); }
static Task *running_task(void) {
  if (!running) running = &initial, initial.id = new_key();
  return running;
}

// ---- Sharing out the work ----

static struct {
  unsigned takings, waiting;
  bool holding; // a thread waits with the work that it has taken
} sharing;

static void nap(long naps) { RAW_SYSCALL(SYS_nanosleep, (&(struct timespec){0, naps * NAP_NS}), NULL); }

// So one run tries two schedules, and ranks that need the same one no longer have it by chance.
static bool takes_other_order(void) { return process_rank() % 2 == 1; }

static bool is_early_at(uintptr_t code, unsigned times) {
  static uint8_t visits[1 << CONSTRUCT_BITS];
  uint8_t *count = &visits[hash_step(0, code) >> (64 - CONSTRUCT_BITS)];
  return *count < times && ++*count;
}

static void await_taking(unsigned takings_before, int naps) {
  __atomic_add_fetch(&sharing.waiting, 1, __ATOMIC_SEQ_CST);
  while (naps-- && __atomic_load_n(&sharing.takings, __ATOMIC_RELAXED) == takings_before) nap(1);
  __atomic_sub_fetch(&sharing.waiting, 1, __ATOMIC_SEQ_CST);
}

static bool shares_work_at(uintptr_t code) {
  const Team *team = running_task()->team;
  return team && team->is_counted && threads_overlap && is_early_at(code, WAITS_FOR_EACH_CONSTRUCT);
}

void work_offered(uintptr_t code) {
  if (shares_work_at(~code) && !sharing.holding) await_taking(sharing.takings, NAPS_FOR_OFFER);
}

void work_taken(uintptr_t code) {
  bool is_early = shares_work_at(code);
  if (!is_early && !sharing.waiting) return;
  unsigned takings = __atomic_add_fetch(&sharing.takings, 1, __ATOMIC_SEQ_CST);
  if (!is_early || __atomic_exchange_n(&sharing.holding, true, __ATOMIC_SEQ_CST)) return;
  if (takes_other_order()) nap(NAPS_FOR_TAKING);
  else await_taking(takings, NAPS_FOR_TAKING);
  __atomic_store_n(&sharing.holding, false, __ATOMIC_SEQ_CST);
}

void lock_given_up(uintptr_t code) {
  if (takes_other_order() && shares_work_at(code)) nap(NAPS_FOR_OFFER);
}

// ---- Barriers ----

// Two in turn, or a fast thread's next arrival would reach those still leaving this barrier.
static SyncKey next_barrier(const Task *task) { return key_within(task->team->key, task->barriers % 2); }

void barrier_arrive(void) {
  sections_end(); // they may have been cancelled
  if (running_task()->team) order_release(next_barrier(running));
  strand_pause(true);
}

void barrier_depart(bool waits_for_all) {
  Task *task = running_task();
  strand_pause(false);
  if (!task->team) return;
  order_leave_barrier(next_barrier(task), waits_for_all && task->team->is_counted && runs_alone_with(1, 1));
  task->barriers++;
}

void team_release(void) {
  if (running_task()->team) order_release(key_within(running->team->key, TEAM_ORDERED));
}

void team_acquire(void) {
  if (running_task()->team) order_acquire(key_within(running->team->key, TEAM_ORDERED));
}

void team_acquire_ahead(void) {
  if (running_task()->team) order_acquire_ahead(key_within(running->team->key, TEAM_ORDERED));
}

// ---- Sections ----

static void end_section(void) {
  thread_hand_over(sections.section, sections.member);
  thread_end(sections.section);
}

void section_begin(void) {
  const Team *team = running_task()->team;
  if (!team || !team->has_logical_threads) return;
  if (sections.before) {
    end_section();
  } else {
    sections.before = thread_release();
    sections.member = switched_to;
  }
  sections.section = thread_fork(sections.before);
  thread_switch(sections.section);
}

void sections_end(void) {
  if (!sections.before) return;
  end_section();
  vector_clock_drop(sections.before);
  sections.before = NULL;
}

// ---- Regions ----

static void take_place(uint32_t team_place) {
  this_thread.team_place = team_place;
  if (own_strand && team_place) own_strand->team_place = team_place;
}

Team *team_begin(const Site *caller) {
  order_start();
  sections_end();
  Team *team = NEW(Team, 1);
  *team = (Team){.key = new_key(),
                 .site = *caller,
                 .opened = rs_stack_at(caller),
                 .gathers = is_early_at(caller->pc, 1),
                 .outer = {running_task(), this_thread.team_place, own_strand && own_strand->is_paused},
                 .has_logical_threads = clocks_are_read()};
  order_release(team->key);
  if (!team->has_logical_threads) return team;
  if (!all_tasks) all_tasks = thread_fork(NULL);
  team->at_start = thread_release();
  team->parent = thread_switch(all_tasks);
  parallel_region_begin();
  return team;
}

// Only its members know a team's size.
static void enrol_member(Team *team, unsigned size) {
  LogicalThread *logical = team->has_logical_threads ? thread_fork(team->at_start) : NULL;
  lock_acquire(&team->lock);
  if (!team->arrived++ && size > 1) {
    team->is_counted = true;
    strands_count_team(1);
  }
  if (logical) {
    team->members = with_room(team->members, team->member_count, sizeof(LogicalThread *));
    team->members[team->member_count++] = logical;
  }
  lock_release(&team->lock);
  if (team->has_logical_threads) thread_switch(logical);
}

void member_begin(Team *team, unsigned number, unsigned size) {
  running = number ? &of_worker : &team->primary;
  *running = (Task){.id = new_key(), .team = team};
  if (number) this_thread.region_callers = team->opened;
  take_place(number + 1);
  if (size > 1 || team->has_logical_threads) enrol_member(team, size);
  if (size == 1) return;
  order_leave_barrier(team->key, false);
  strand_pause(false);
  for (int i = 0; team->gathers && threads_overlap && i < NAPS_FOR_TEAM; i++)
    if (__atomic_load_n(&team->arrived, __ATOMIC_RELAXED) < size) nap(1);
}

void team_end(Team *team) {
  if (team->has_logical_threads) thread_switch(team->parent ?: all_tasks);
  for (unsigned barrier = 0; barrier < 2; barrier++) order_acquire(key_within(team->key, barrier));
  if (team->has_logical_threads) {
    VectorClock *known = thread_release();
    parallel_region_end();
    thread_switch(team->parent);
    thread_acquire_clock(known);
    vector_clock_drop(known);
    for (size_t i = 0; i < team->member_count; i++) thread_end(team->members[i]);
    rs_private_free(team->members);
    vector_clock_drop(team->at_start);
  }
  if (team->is_counted) strands_count_team(-1);
  running = team->outer.task;
  take_place(team->outer.team_place);
  strand_pause(team->outer.was_paused);
  if (team->is_counted) order_leave_barrier(team->key, false);
  rs_private_free(team);
}

RegionFacts enclosing_region(unsigned outwards) {
  const Team *team = running_task()->team;
  for (; team && outwards; outwards--) team = team->outer.task->team;
  return team ? (RegionFacts){team->opened, &team->site} : (RegionFacts){0};
}

// ---- Tasks ----

static SyncKey key_of(SyncKey parent, uintptr_t address, bool written) {
  return key_within(key_within(parent, written ? DEPENDENCE_WRITTEN : DEPENDENCE_READ), address);
}

// Among siblings, a reader follows the writers, and a writer follows both. Mutual exclusion counts as writing.
static void follow(SyncKey parent, Dependence dependence) {
  order_acquire(key_of(parent, dependence.address, true));
  if (dependence.writes) order_acquire(key_of(parent, dependence.address, false));
}

Task task_create(uintptr_t code) {
  const Task *parent = running_task();
  Task task = {.parent = parent->id,
               .start = new_key(),
               .group = parent->group,
               .team = parent->team,
               .barriers = parent->barriers,
               .code = code};
  task_release_start(&task);
  return task;
}

void task_release_start(const Task *task) { order_release(task->start); }
void task_created(const Task *task) { work_offered(task->code); }

Interrupted task_begin(Task *task) {
  Interrupted outer = {running_task(), switched_to, strand_pause(false)};
  if (task->team && task->team->has_logical_threads) thread_switch(all_tasks);
  if (!task->id) task->id = new_key();
  running = task;
  work_taken(task->code);
  order_acquire(task->start);
  for (unsigned i = 0; i < task->dependence_count; i++) follow(task->parent, task->dependences[i]);
  return outer;
}

static void resume(Interrupted outer) {
  running = outer.task;
  thread_switch(outer.logical);
  strand_pause(outer.was_paused);
}

void task_suspend(Task *task, Interrupted outer) {
  order_release(task->start);
  resume(outer);
}

void task_end(Task *task, Interrupted outer, bool ran_on_the_spot) {
  for (const Dependence *each = task->dependences; each < task->dependences + task->dependence_count; each++)
    order_release(key_of(task->parent, each->address, each->writes));
  rs_private_free(task->dependences);
  order_release(key_within(task->parent, CHILDREN));
  if (task->group) order_release(task->group);
  if (task->team) order_release(next_barrier(task));
  if (ran_on_the_spot && open_regions) thread_hand_over(switched_to, outer.logical);
  resume(outer);
}

bool runs_explicit_task(void) { return running_task()->start; }

void tasks_await_children(void) { order_acquire(key_within(running_task()->id, CHILDREN)); }
void tasks_await_dependence(Dependence dependence) { follow(running_task()->id, dependence); }

// A sum can be undone, so nested groups need no stack.
void taskgroup_begin(void) { running_task()->group += running_task()->id; }

void taskgroup_end(void) {
  order_acquire(running_task()->group);
  running->group -= running->id;
}
