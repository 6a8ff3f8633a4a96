#include "runtime/sync/lifetimes.h"
#include "arch_cpu.h"
#include "runtime/modules/elf_image.h"
#include "runtime/sync/order.h"
#include "runtime/sync/wrappers.h"
#include <errno.h>
#include <linux/futex.h>
#include <time.h>

enum { SECOND_NS = 1000 * 1000 * 1000 };

// ---- The start and the end ----

static const Module *creator_in(StackId stack) {
  const CodeRef *frames;
  for (size_t i = 0, count = rs_stack_frames(stack, &frames); i < count; i++) {
    const Module *module = module_of_code(frames[i]);
    if (module && module->role != MODULE_LIBC) return module;
  }
  return NULL;
}

static const struct link_map *map_of(const Module *module) {
  const struct link_map *map = loader_state->r_map;
  while (map && !range_holds(module->span, (uintptr_t)map->l_ld)) map = map->l_next;
  return map;
}

// Every OpenMP library reads this variable, and hardly anything else names it.
static const char *why_order_is_unseen(const Module *creator) {
  const struct link_map *map = map_of(creator);
  if (!map || gomp_is_wrapped(creator)) return NULL;
  if (image_defines(map, "__kmpc_barrier"))
    return ompt_is_active() ? NULL : "OpenMP's tool interface is off or taken, so data races were not checked";
  if (image_defines(map, "GOMP_parallel"))
    return "the program has a second copy of libgomp, so data races were not checked";
  if (image_has_constant(map, "OMP_WAIT_POLICY") && image_has_constant(map, "OMP_STACKSIZE"))
    return "the OpenMP library is linked statically, so data races were not checked; link it dynamically";
  return NULL;
}

Strand *lifetime_prepare(const Site *site) {
  static const Module *examined;
  if (library_is_running()) return NULL;
  StackId stack = rs_stack_at((Site[]){caller_of_leaf(*site)}); // glibc has no unwinding table for this system call
  const Module *creator = creator_in(stack);
  if (creator && creator->role == MODULE_MPI) return NULL;
  const char *why = creator && creator != examined && rs_settings()->data_races ? why_order_is_unseen(creator) : NULL;
  examined = creator;
  if (why) strands_give_up(why);
  order_start();
  if (rs_settings()->data_races || clocks_are_read()) posix_wrap();
  Strand *strand = strand_create(creator && creator->kind == LIBRARY_LANGUAGE_RUNTIME, stack);
  if (strand) order_release((SyncKey)strand);
  return strand;
}

// glibc keeps a thread's variables and its descriptor above its stack, and reuses all three.
void lifetime_begin(Strand *strand) {
  enum { VARIABLES_REACH = 64 << 20 };
  Range used = this_thread.stack;
  if (thread_pointer() - used.start < used.size + VARIABLES_REACH)
    used = range_hull(used, (Range){thread_pointer(), 0});
  race_map_clear(used);
  strand_begin(strand);
  if (strand->state != STRAND_POOLED) order_acquire((SyncKey)strand);
}

// A pthread_t is the thread pointer.
void lifetime_end(void) {
  if (!own_strand) return;
  order_release(thread_pointer());
  strand_end();
}

// ---- Other system calls ----

// The helpers of a library wait for work most of the time, and should cost the one thread that runs nothing. So a wait
// with no limit first gets one, after which the thread no longer counts as running. The main thread always counts.
static long wait_as_helper(const long arguments[6], long (*make)(long, const long[6])) {
  struct timespec limit = {0};
  if ((arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET)
    RAW_SYSCALL(SYS_clock_gettime, arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, &limit);
  limit =
      (struct timespec){limit.tv_sec + (limit.tv_nsec + IDLE_NS) / SECOND_NS, (limit.tv_nsec + IDLE_NS) % SECOND_NS};
  long result = make(SYS_futex, (long[6]){arguments[0], arguments[1], arguments[2], (long)&limit, 0, arguments[5]});
  if (result == -EINTR) return 0; // a wait with no limit would be restarted, and any may wake for no reason
  if (result != -ETIMEDOUT) return result;
  strand_set_asleep(true);
  result = make(SYS_futex, arguments);
  strand_set_asleep(false);
  return result;
}

static bool is_running_helper(void) {
  return own_strand->ordinal && own_strand->state == STRAND_AWAKE && !this_thread.team_place;
}

static bool is_helpers_wait(const long arguments[6]) {
  long command = arguments[1] & FUTEX_CMD_MASK;
  return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !arguments[3] && is_running_helper();
}

// A pipe, a socket or an eventfd may lead to another thread, even by way of another process.
long lifetime_syscall(long number, const long arguments[6], long (*make)(long, const long[6])) {
  static const enum {
    NO_ORDER,
    SENDS,
    RECEIVES
  } effects[] = {
      [SYS_write] = SENDS,
      [SYS_writev] = SENDS,
      [SYS_sendto] = SENDS,
      [SYS_sendmsg] = SENDS,
      [SYS_sendmmsg] = SENDS,
      [SYS_close] = SENDS,
      [SYS_shutdown] = SENDS,
      [SYS_connect] = SENDS,
      [SYS_epoll_ctl] = SENDS,
      [SYS_mq_timedsend] = SENDS,
      [SYS_msgsnd] = SENDS,
      [SYS_tgkill] = SENDS,
      [SYS_kill] = SENDS,
      [SYS_read] = RECEIVES,
      [SYS_readv] = RECEIVES,
      [SYS_recvfrom] = RECEIVES,
      [SYS_recvmsg] = RECEIVES,
      [SYS_recvmmsg] = RECEIVES,
      [SYS_accept] = RECEIVES,
      [SYS_accept4] = RECEIVES,
      [SYS_poll] = RECEIVES,
      [SYS_ppoll] = RECEIVES,
      [SYS_select] = RECEIVES,
      [SYS_pselect6] = RECEIVES,
      [SYS_epoll_wait] = RECEIVES,
      [SYS_epoll_pwait] = RECEIVES,
      [SYS_mq_timedreceive] = RECEIVES,
      [SYS_msgrcv] = RECEIVES,
      [SYS_rt_sigtimedwait] = RECEIVES,
  };
  strands_note_join(0);
  strands_note_long_waits();
  if (number == SYS_futex && is_helpers_wait(arguments)) return wait_as_helper(arguments, make);
  int effect = (size_t)number < COUNT_OF(effects) ? effects[number] : NO_ORDER;
  if (effect == SENDS) order_release(KEY_DESCRIPTORS);
  bool may_idle = effect == RECEIVES && is_running_helper();
  if (may_idle) strand_begin_wait();
  long result = make(number, arguments);
  if (may_idle) strand_end_wait();
  if (effect == RECEIVES && !syscall_failed(result)) order_acquire(KEY_DESCRIPTORS);
  return result;
}
