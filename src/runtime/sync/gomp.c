// The functions of libgomp that order threads. It has no interface for tools.
#include "arch_switch.h"
#include "runtime/modules/elf_image.h"
#include "runtime/shadow/shadow.h"
#include "runtime/sync/openmp.h"
#include "runtime/sync/wrappers.h"

// clang-format off
#define LOOP(X, schedule) X(GOMP_parallel_loop_##schedule, run_loop)
#define OMP_LOCK(X, action, how) \
  X(omp_##action##_lock, how) X(omp_##action##_lock_, how) X(omp_##action##_nest_lock, how) X(omp_##action##_nest_lock_, how)
#define LONG_FUNCTIONS(X) \
  X(GOMP_parallel, run_region) X(GOMP_parallel_sections, run_region) X(GOMP_parallel_reductions, run_region) \
  LOOP(X, static) LOOP(X, dynamic) LOOP(X, guided) LOOP(X, runtime) LOOP(X, nonmonotonic_dynamic) \
  LOOP(X, nonmonotonic_guided) LOOP(X, nonmonotonic_runtime) LOOP(X, maybe_nonmonotonic_runtime) \
  X(GOMP_task, create_task) X(GOMP_taskloop, run_taskloop) X(GOMP_taskloop_ull, run_taskloop) \
  X(GOMP_doacross_wait, enter_doacross) X(GOMP_doacross_ull_wait, enter_doacross)
#define SHORT_FUNCTIONS(X) \
  X(GOMP_sections_start, next_section) X(GOMP_sections2_start, next_section) X(GOMP_sections_next, next_section) \
  X(GOMP_single_start, take_single) X(GOMP_single_copy_start, copy_private) X(GOMP_single_copy_end, copy_private) \
  X(GOMP_barrier, barrier) X(GOMP_barrier_cancel, barrier) X(GOMP_loop_end, barrier) X(GOMP_loop_end_cancel, barrier) \
  X(GOMP_sections_end, barrier) X(GOMP_sections_end_cancel, barrier) \
  X(GOMP_workshare_task_reduction_unregister, barrier) \
  X(GOMP_taskwait, wait_for_children) X(GOMP_taskwait_depend, wait_for_dependences) \
  X(GOMP_taskgroup_start, begin_group) X(GOMP_taskgroup_end, end_group) \
  X(omp_fulfill_event, fulfil) X(omp_fulfill_event_, fulfil) \
  X(GOMP_ordered_start, enter_ordered) X(GOMP_ordered_end, leave_ordered) \
  X(GOMP_doacross_post, leave_ordered) X(GOMP_doacross_ull_post, leave_ordered) \
  X(GOMP_critical_start, enter_critical) X(GOMP_critical_end, leave_critical) \
  X(GOMP_atomic_start, enter_atomic) X(GOMP_atomic_end, leave_atomic) \
  X(GOMP_critical_name_start, acquire) X(GOMP_critical_name_end, release) \
  OMP_LOCK(X, set, acquire) OMP_LOCK(X, test, try_to_acquire) OMP_LOCK(X, unset, release)
// clang-format on

#define IF_FOLLOWED(function, ...) (order_is_followed() ? NATIVELY(function)(__VA_ARGS__) : (void)0)

// Passing more arguments than a function takes does no harm.
typedef long Function(long, ...);
static int (*thread_number_in_team)(void), (*team_size)(void);
static uintptr_t library_code;

// ---- Tasks, as libgomp describes them ----

enum { HAS_DEPENDENCES = 1 << 3, HAS_NO_GROUP = 1 << 11, DETACHES = 1 << 13, DEPEND_IN = 1 };
enum { LIBRARY_WORDS = 3, BOUND_WORDS = 2 };

// Stands before the program's own data. libgomp reads and writes the first words of that, so they are mirrored here.
typedef struct {
  uintptr_t words[LIBRARY_WORDS];
  void (*function)(void *), (*copy)(void *, void *);
  void *original; // while the task is being created
  uintptr_t offset, words_written;
  Task task;
} TaskHeader;

static THREAD_LOCAL SyncKey being_created;

// The array begins with its counts, in one of two forms. Writers come first, then readers, then depend objects.
static Dependence *decode_dependences(const uintptr_t *depend, unsigned *count) {
  bool is_short = depend[0];
  *count = (unsigned)depend[!is_short];
  size_t writers = is_short ? depend[1] : depend[2] + depend[3], plain = is_short ? *count : writers + depend[4];
  const uintptr_t *addresses = depend + (is_short ? 2 : 5);
  Dependence *list = NEW(Dependence, *count);
  for (size_t i = 0; i < *count; i++) {
    const uintptr_t *object = (const uintptr_t *)addresses[i];
    list[i] = i < plain ? (Dependence){addresses[i], i < writers} : (Dependence){object[0], object[1] != DEPEND_IN};
  }
  return list;
}

static void await_dependences(const uintptr_t *depend) {
  unsigned count;
  Dependence *list = decode_dependences(depend, &count);
  for (unsigned i = 0; i < count; i++) tasks_await_dependence(list[i]);
  rs_private_free(list);
}

static void describe_task(TaskHeader *header, const uintptr_t *depend) {
  header->task = task_create((uintptr_t)header->function);
  if (depend) header->task.dependences = decode_dependences(depend, &header->task.dependence_count);
  shadow_set_defined(range_at(&header->task, sizeof header->task));
  being_created = header->task.start;
}

static void note_created(const Task *task) {
  being_created = 0;
  task_created(task);
}

static void begin_task(Task *task, Interrupted *outer) { *outer = task_begin(task); }
static void end_task(Task *task, const Interrupted *outer) { task_end(task, *outer, task->start == being_created); }

// The runtime's own memcpy would not carry undefined bits along.
INLINE void copy_checked(void *to, const void *from, size_t size) {
  size_t at = 0;
  for (; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
    *(volatile UnalignedWord *)((char *)to + at) = *(const UnalignedWord *)((const char *)from + at);
  for (; at < size; at++) ((volatile char *)to)[at] = ((const char *)from)[at];
}

GUEST static void run_task(TaskHeader *header) {
  char *data = (char *)header + header->offset;
  Interrupted outer;
  copy_checked(data, header->words, header->words_written * sizeof(uintptr_t));
  NATIVELY(begin_task)(&header->task, &outer);
  header->function(data);
  NATIVELY(end_task)(&header->task, &outer);
}

GUEST static void copy_task(TaskHeader *to, const TaskHeader *from) {
  copy_checked(to, from, sizeof *to);
  from->copy((char *)to + from->offset, from->original);
  NATIVELY(task_release_start)(&from->task);
}

// ---- The kinds of wrapper that pass arguments on the stack ----

#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define LATER_ARGUMENTS f, g, h, i, j, k
#define ARGUMENTS a, b, c, d, e, LATER_ARGUMENTS

typedef struct {
  uintptr_t reductions; // libgomp looks for them in the first word of the body's data
  void (*body)(void *);
  void *data;
  Team *team;
} Region;

static Team *begin_team(const uintptr_t *frame) {
  Site caller = site_of_frame(frame);
  return team_begin(&caller);
}

GUEST static void run_member(const Region *region) {
  NATIVELY(member_begin)(region->team, (unsigned)thread_number_in_team(), (unsigned)team_size());
  region->body(region->data);
  NATIVELY(barrier_arrive)();
}

static Function *real_GOMP_parallel_reductions;

// Each kind passes on only what the program may have passed, since copying an undefined word is slow.
KIND(run_loop) {
  Region region = {real == real_GOMP_parallel_reductions ? *(const uintptr_t *)b : 0, (void (*)(void *))a, (void *)b,
                   NATIVELY(begin_team)(__builtin_frame_address(0))};
  long result = real((long)run_member, &region, c, d, e, f, g, h);
  NATIVELY(team_end)(region.team);
  return (void)i, (void)j, (void)k, result;
}

KIND(run_region) { return (void)g, (void)h, run_loop(real, a, b, c, d, e, f, 0, 0, i, j, k); }

// The first five arguments are the function, its data, what copies that, and the data's size and alignment.
INLINE void run_as_task(Function *real, const uintptr_t *depend, size_t words_written, PARAMETERS) {
  size_t alignment = (size_t)e > sizeof(uintptr_t) ? (size_t)e : sizeof(uintptr_t), size = (size_t)d;
  size_t offset = (sizeof(TaskHeader) + alignment - 1) & -alignment;
  uintptr_t room = (uintptr_t)__builtin_alloca(offset + (c ? 0 : size) + alignment);
  TaskHeader *header = (TaskHeader *)((room + alignment - 1) & -alignment);
  header->words[0] = header->words[1] = header->words[2] = 0;
  header->function = (void (*)(void *))a;
  header->copy = (void (*)(void *, void *))c;
  header->original = (void *)b;
  header->offset = offset;
  header->words_written = words_written;
  if (!c) copy_checked((char *)header + offset, header->original, size);
  if (words_written == BOUND_WORDS && size >= sizeof header->words)
    copy_checked(header->words, header->original, sizeof header->words);
  NATIVELY(describe_task)(header, depend);
  real((long)run_task, header, c ? copy_task : NULL, offset + size, alignment, LATER_ARGUMENTS);
  NATIVELY(note_created)(&header->task);
}

KIND(create_task) {
  k = 0;
  if (!order_is_followed()) return real(ARGUMENTS);
  run_as_task(real, g & HAS_DEPENDENCES ? (const uintptr_t *)h : NULL, g & DETACHES && b, ARGUMENTS);
  return 0;
}

KIND(run_taskloop) {
  if (!order_is_followed()) return real(ARGUMENTS);
  if (!(f & HAS_NO_GROUP)) NATIVELY(taskgroup_begin)();
  run_as_task(real, NULL, BOUND_WORDS, ARGUMENTS);
  if (!(f & HAS_NO_GROUP)) NATIVELY(taskgroup_end)();
  return 0;
}

KIND(enter_doacross) {
  IF_FOLLOWED(team_acquire_ahead);
  return real(ARGUMENTS);
}

LONG_FUNCTIONS(DEFINE_WRAPPER)

// ---- The other kinds ----

#undef PARAMETERS
#undef ARGUMENTS
#define PARAMETERS long a, long b, long c
#define ARGUMENTS a, b, c

KIND(next_section) {
  long section = real(ARGUMENTS);
  if (!(unsigned)section) return NATIVELY(sections_end)(), section;
  IF_FOLLOWED(section_begin);
  IF_FOLLOWED(work_taken, (uintptr_t)__builtin_return_address(0));
  return section;
}

// Thread 0 tends to come first, and has the first part of each loop and all that is for `master` anyway.
KIND(take_single) {
  if (this_thread.team_place == 1) IF_FOLLOWED(work_offered, (uintptr_t)__builtin_return_address(0));
  long is_taken = real(ARGUMENTS);
  if ((uint8_t)is_taken) IF_FOLLOWED(work_taken, (uintptr_t)__builtin_return_address(0));
  return is_taken;
}

KIND(barrier) {
  if (!order_is_followed()) return real(ARGUMENTS);
  NATIVELY(barrier_arrive)();
  long result = real(ARGUMENTS);
  NATIVELY(barrier_depart)(true);
  return result;
}

// The thread that ran the block passes one barrier in the second call, and the others pass it in the first.
KIND(copy_private) {
  IF_FOLLOWED(team_release);
  long result = real(ARGUMENTS);
  IF_FOLLOWED(team_acquire);
  return result;
}

// What the library runs meanwhile by other ways than as a task, such as a target region, has no order that we can see.
KIND(wait_untested) {
  bool was_paused = order_is_followed() && NATIVELY(strand_pause)(true);
  real(ARGUMENTS);
  if (order_is_followed() || own_strand) NATIVELY(strand_pause)(was_paused);
  return 0;
}

KIND(wait_for_children) { return wait_untested(real, ARGUMENTS), IF_FOLLOWED(tasks_await_children), 0; }
KIND(wait_for_dependences) { return wait_untested(real, ARGUMENTS), IF_FOLLOWED(await_dependences, (void *)a), 0; }
KIND(begin_group) { return NATIVELY(taskgroup_begin)(), real(ARGUMENTS); }
KIND(end_group) { return wait_untested(real, ARGUMENTS), NATIVELY(taskgroup_end)(), 0; }
KIND(fulfil) { return IF_FOLLOWED(order_broadcast), real(ARGUMENTS); }
KIND(enter_ordered) { return real(ARGUMENTS), IF_FOLLOWED(team_acquire), 0; }
KIND(leave_ordered) { return IF_FOLLOWED(team_release), real(ARGUMENTS); }
KIND(acquire) { return real(ARGUMENTS), IF_FOLLOWED(order_acquire, (SyncKey)a), 0; }

KIND(release) {
  IF_FOLLOWED(order_release, (SyncKey)a);
  real(ARGUMENTS);
  IF_FOLLOWED(lock_given_up, (uintptr_t)__builtin_return_address(0));
  return 0;
}

KIND(enter_critical) { return (void)a, acquire(real, KEY_CRITICAL, b, c); }
KIND(leave_critical) { return (void)a, release(real, KEY_CRITICAL, b, c); }
KIND(enter_atomic) { return (void)a, acquire(real, KEY_ATOMIC, b, c); }
KIND(leave_atomic) { return (void)a, release(real, KEY_ATOMIC, b, c); }

KIND(try_to_acquire) {
  long result = real(ARGUMENTS);
  if ((int)result) IF_FOLLOWED(order_acquire, (SyncKey)a);
  return result;
}

SHORT_FUNCTIONS(DEFINE_WRAPPER)

// ---- Wrapping ----

// LLVM's library offers libgomp's names too, and has an interface for tools. A wrapper knows one real function, so a
// second copy of libgomp stays as it is.
static void wrap_if_libgomp(const struct link_map *map) {
  static const Replacement rows[] = {LONG_FUNCTIONS(WRAPPER_ROW) SHORT_FUNCTIONS(WRAPPER_ROW)};
  if (library_code || !image_defines(map, "GOMP_parallel") || image_defines(map, "__kmpc_barrier")) return;
  thread_number_in_team = image_function(map, "omp_get_thread_num");
  team_size = image_function(map, "omp_get_num_threads");
  if (!thread_number_in_team || !team_size) return;
  library_code = (uintptr_t)team_size;
  exports_replace(map, rows, COUNT_OF(rows));
}

bool gomp_is_wrapped(const Module *module) { return range_holds(module->span, library_code); }

void gomp_start(void) {
  if (rs_settings()->level != LEVEL_FULL) return;
  for (const struct link_map *map = loader_state->r_map; map; map = map->l_next) wrap_if_libgomp(map);
  modules_on_loading(wrap_if_libgomp);
}
