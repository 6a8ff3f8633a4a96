#include "runtime/base/thread.h"
#include "runtime/base/status.h"

enum { MAX_HOOKS = 16 };

// It lies outside the thread's own storage, which is gone if the thread ends without a word.
typedef struct ThreadRecord {
  struct ThreadRecord *next, **link;
  int tid;
  bool of_library;
} ThreadRecord;

THREAD_LOCAL ThreadFacts this_thread;
static THREAD_LOCAL ThreadRecord *own_record;
static Lock lock;
static ThreadRecord *threads;
static void (*hooks[MAX_HOOKS])(void);
static size_t hook_count;
static int expected;
bool threads_overlap;

void threads_start(void) { lock_enrol(&lock, ORDER_THREADS); }

void thread_began(Range stack) {
  this_thread.stack = stack;
  if (own_record) return;
  status_thread_began();
  ThreadRecord *thread = own_record = rs_private_alloc(sizeof *thread);
  lock_acquire(&lock);
  *thread = (ThreadRecord){threads, &threads, (int)RAW_SYSCALL(SYS_gettid), this_thread.of_library};
  if (threads) threads->link = &thread->next;
  threads = thread;
  lock_release(&lock);
}

void threads_expect(int more) {
  lock_acquire(&lock);
  expected += more;
  if (more > 0 && !library_is_running()) program_has_threads = true;
  lock_release(&lock);
}

void thread_on_ending(void (*hook)(void)) {
  CHECK(hook_count < MAX_HOOKS);
  hooks[hook_count++] = hook;
}

void thread_ending(void) {
  status_thread_ending();
  if (own_record) {
    lock_acquire(&lock);
    *own_record->link = own_record->next;
    if (own_record->next) own_record->next->link = own_record->link;
    lock_release(&lock);
    rs_private_free(own_record);
    own_record = NULL;
  }
  for (size_t i = hook_count; i--;) hooks[i]();
}

size_t rs_program_threads(int *tids, size_t room) {
  size_t count = 0;
  lock_acquire(&lock);
  for (const ThreadRecord *thread = threads; thread; thread = thread->next)
    if (!thread->of_library && count++ < room) tids[count - 1] = thread->tid;
  for (int i = 0; i < expected; i++)
    if (count++ < room) tids[count - 1] = 0;
  lock_release(&lock);
  return count;
}

void threads_forked(void) {
  status_forked();
  threads = own_record = NULL;
  expected = 0;
  thread_began(this_thread.stack);
}
