// The OpenMP tool interface, through which LLVM's and Intel's run-time libraries tell of all that orders threads.
// The numbers and the signatures are those of the OpenMP specification, chapter 4 of version 5.0.
#include "runtime/modules/elf_image.h"
#include "runtime/shadow/shadow.h"
#include "runtime/sync/openmp.h"
#include "runtime/sync/wrappers.h"
#include <stdlib.h>

enum { SCOPE_BEGIN = 1, SCOPE_END };
enum { SYNC_BARRIER_IMPLEMENTATION = 4, SYNC_TASKWAIT, SYNC_TASKGROUP, SYNC_REDUCTION };
enum { TASK_INITIAL = 0x1, TASK_EXPLICIT = 0x4, TASK_TASKWAIT = 0x10, TASK_UNDEFERRED = 0x08000000 };
enum { TASK_COMPLETE = 1, TASK_CANCEL = 3, TASK_DETACH, TASK_EARLY_FULFILL, TASK_LATE_FULFILL, TASKWAIT_COMPLETE = 8 };
enum { DEPEND_IN = 1, DEPEND_SOURCE = 5, DEPEND_SINK };
enum { WORK_SINGLE_EXECUTOR = 3, PARALLEL_LEAGUE = 0x40000000 };

typedef struct {
  uintptr_t variable;
  int type;
} ToolDependence;

// An explicit task. An implicit one has NULL for its data.
typedef struct {
  Task task;
  Interrupted outer;
  bool is_running, is_undeferred;
  bool is_wait; // stands for a wait for dependences, and never runs
} ToolTask;

static bool is_active;
static THREAD_LOCAL ToolTask *last_wait;

// Callbacks come through a trampoline, from a few frames inside the library.
static Site program_call(Site site, uintptr_t return_address) {
  enum { LIBRARY_FRAMES = 8 };
  Frame frames[LIBRARY_FRAMES];
  size_t count = rs_frames_at(&site, frames, LIBRARY_FRAMES);
  for (size_t i = 0; i < count; i++) {
    const Module *module = module_of_code(frames[i].code);
    if (module && module->kind != LIBRARY_LANGUAGE_RUNTIME)
      return (Site){module->load_bias + code_offset(frames[i].code), frames[i].sp, frames[i].bp, false};
  }
  return (Site){return_address - 1, site.sp, site.bp, false};
}

static void on_parallel_begin(void *task, void *frame, Team **parallel, unsigned size, int flags, uintptr_t code) {
  (void)task, (void)frame, (void)size, (void)flags;
  Site site = program_call(SITE_OF_CALLER(), code);
  *parallel = team_begin(&site);
}

static void on_parallel_end(Team **parallel) {
  if (*parallel) team_end(*parallel);
}

// The members of a league of teams are initial tasks. The end of a worker is told late, when its team may be gone.
static void on_implicit_task(int endpoint, Team **parallel, ToolTask **task, unsigned size, unsigned number) {
  if (endpoint != SCOPE_BEGIN) return;
  *task = NULL;
  if (parallel && *parallel) member_begin(*parallel, number, size);
}

static void await_last_wait(void) {
  ToolTask *wait = last_wait;
  last_wait = NULL;
  for (unsigned i = 0; i < wait->task.dependence_count; i++) tasks_await_dependence(wait->task.dependences[i]);
  rs_private_free(wait->task.dependences);
  rs_private_free(wait);
}

static void on_sync_region(int kind, int endpoint, Team **parallel) {
  bool begins = endpoint == SCOPE_BEGIN;
  if (kind == SYNC_TASKWAIT) {
    if (!begins) tasks_await_children();
  } else if (kind == SYNC_TASKGROUP) {
    (begins ? taskgroup_begin : taskgroup_end)();
  } else if (begins) {
    barrier_arrive();
  } else if (parallel) { // else it ends the region
    barrier_depart(kind != SYNC_BARRIER_IMPLEMENTATION && kind != SYNC_REDUCTION);
  }
}

// The tasks of a group are complete before the library combines their reductions, and the group ends after that.
static void on_sync_region_wait(int kind, int endpoint) {
  if (kind != SYNC_TASKGROUP || endpoint != SCOPE_END) return;
  taskgroup_end();
  taskgroup_begin();
}

// The library has one thread combine the copies of others, in an order of its own.
static void on_reduction(int kind, int endpoint) {
  static THREAD_LOCAL bool was_paused;
  (void)kind;
  if (endpoint == SCOPE_BEGIN) was_paused = strand_pause(true);
  else strand_pause(was_paused);
}

static void on_work(int kind, int endpoint, void *parallel, void *task, uint64_t count, uintptr_t code) {
  (void)parallel, (void)task, (void)count;
  if (kind == WORK_SINGLE_EXECUTOR && endpoint == SCOPE_BEGIN) work_taken(code);
}

static void on_task_create(void *parent, void *frame, ToolTask **data, int flags, int has_dependences, uintptr_t code) {
  (void)parent, (void)frame, (void)has_dependences;
  *data = NULL;
  if (!order_is_followed() || flags & TASK_INITIAL) return;
  ToolTask *task = *data = NEW(ToolTask, 1);
  *task = (ToolTask){task_create(code), .is_undeferred = flags & TASK_UNDEFERRED, .is_wait = flags & TASK_TASKWAIT};
  if (task->is_wait) last_wait = task;
}

static void on_dependences(ToolTask **data, const ToolDependence *given, int count) {
  if (count <= 0) return;
  if (given->type == DEPEND_SOURCE || given->type == DEPEND_SINK) {
    (given->type == DEPEND_SOURCE ? team_release : team_acquire)();
    return;
  }
  if (!*data) return;
  Task *task = &(*data)->task;
  task->dependences = NEW(Dependence, count);
  for (int i = 0; i < count; i++)
    task->dependences[task->dependence_count++] = (Dependence){given[i].variable, given[i].type != DEPEND_IN};
}

// A task that starts lies on top of the one that it interrupts. One that is told to follow while it is running is the
// one below, and an untied one that is left for it may go on in another thread.
static void on_task_schedule(ToolTask **prior_data, int status, ToolTask **next_data) {
  ToolTask *prior = *prior_data, *next = next_data ? *next_data : NULL;
  if (status == TASKWAIT_COMPLETE) {
    if (last_wait) await_last_wait();
  } else if (status == TASK_EARLY_FULFILL || status == TASK_LATE_FULFILL) {
    order_broadcast();
  } else if (status == TASK_COMPLETE || status == TASK_CANCEL || status == TASK_DETACH) {
    if (!prior || !prior->is_running) return;
    task_end(&prior->task, prior->outer, prior->is_undeferred);
    rs_private_free(prior);
    *prior_data = NULL;
  } else if (next && !next->is_running) {
    next->is_running = true;
    next->outer = task_begin(&next->task);
  } else if (prior && prior->is_running && prior != next) {
    prior->is_running = false;
    task_suspend(&prior->task, prior->outer);
  }
}

// A release is told when another thread may already have the lock, so that one waits for it. The wait has an end, since
// a lock may be destroyed while it is held.
static uint64_t *holder_of(uint64_t lock) {
  enum { LOCK_BITS = 14 };
  static uint64_t held[1 << LOCK_BITS];
  return &held[hash_step(0, lock) >> (64 - LOCK_BITS)];
}

static void on_mutex_acquired(int kind, uint64_t lock) {
  enum { SPINS = 200, YIELDS = 100000 };
  (void)kind;
  if (!order_is_followed()) return;
  for (int i = 0; i < SPINS + YIELDS && __atomic_load_n(holder_of(lock), __ATOMIC_ACQUIRE) == lock; i++) {
    if (i < SPINS) spin_pause();
    else RAW_SYSCALL(SYS_sched_yield);
  }
  __atomic_store_n(holder_of(lock), lock, __ATOMIC_RELAXED);
  order_acquire(lock);
}

static void on_mutex_released(int kind, uint64_t lock, uintptr_t code) {
  (void)kind;
  order_release(lock);
  if (*holder_of(lock) == lock) __atomic_store_n(holder_of(lock), 0, __ATOMIC_RELEASE);
  lock_given_up(code);
}

static const struct {
  int event;
  void *callback;
} callbacks[] = {
    {3, on_parallel_begin}, {4, on_parallel_end},      {5, on_task_create},     {6, on_task_schedule},
    {7, on_implicit_task},  {16, on_sync_region_wait}, {17, on_mutex_released}, {18, on_dependences},
    {20, on_work},          {23, on_sync_region},      {27, on_mutex_acquired}, {31, on_reduction},
};

GUEST static int initialize(void *(*lookup)(const char *)) {
  enum { SET_ALWAYS = 5 };
  int (*set_callback)(int, void *) = lookup("ompt_set_callback");
  is_active = set_callback;
  for (size_t i = 0; is_active && i < COUNT_OF(callbacks); i++)
    is_active = set_callback(callbacks[i].event, callbacks[i].callback) == SET_ALWAYS;
  return is_active;
}

GUEST static void finalize(void) {}

bool ompt_is_active(void) { return is_active; }

// There is room for one tool, and the program's own comes first.
static void *tool_of_program(void) {
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next)
    if (map->l_ld != _DYNAMIC && image_defines(map, "ompt_start_tool") && !image_defines(map, "__kmpc_barrier"))
      return image_function(map, "ompt_start_tool");
  return NULL;
}

static bool wants_interface(void) {
  return rs_settings()->level == LEVEL_FULL && this_thread.translated && !getenv("OMP_TOOL_LIBRARIES");
}

EXPORT void *ompt_start_tool(unsigned version, const char *library);
GUEST void *ompt_start_tool(unsigned version, const char *library) {
  static struct { void *initialize, *finalize, *data; } tool = {initialize, finalize, NULL};
  void *(*theirs)(unsigned, const char *) = NATIVELY(tool_of_program)();
  void *started = theirs ? theirs(version, library) : NULL;
  return started || !NATIVELY(wants_interface)() ? started : &tool;
}
