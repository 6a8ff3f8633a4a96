#include "runtime/base/thread.h"

enum { MAX_HOOKS = 16 };

// It lies outside the thread's own storage, which is gone if the thread ends without a word.
typedef struct Entry {
  struct Entry *next, **link;
  int tid;
  bool of_library;
} Entry;

THREAD_LOCAL ThreadFacts this_thread;
static THREAD_LOCAL Entry *own_entry;
static Lock lock;
static Entry *entries;
static void (*hooks[MAX_HOOKS])(void);
static size_t hook_count;
static int expected;

void threads_start(void) { lock_enrol(&lock, ORDER_THREADS); }

void thread_began(Range stack) {
  this_thread.stack = stack;
  if (own_entry) return;
  Entry *entry = own_entry = rs_private_alloc(sizeof *entry);
  lock_acquire(&lock);
  *entry = (Entry){entries, &entries, (int)RAW_SYSCALL(SYS_gettid), this_thread.of_library};
  if (entries) entries->link = &entry->next;
  entries = entry;
  lock_release(&lock);
}

void threads_expect(int more) {
  lock_acquire(&lock);
  expected += more;
  lock_release(&lock);
}

void thread_on_ending(void (*hook)(void)) {
  CHECK(hook_count < MAX_HOOKS);
  hooks[hook_count++] = hook;
}

void thread_ending(void) {
  if (own_entry) {
    lock_acquire(&lock);
    *own_entry->link = own_entry->next;
    if (own_entry->next) own_entry->next->link = own_entry->link;
    lock_release(&lock);
    rs_private_free(own_entry);
    own_entry = NULL;
  }
  for (size_t i = hook_count; i--;) hooks[i]();
}

size_t rs_program_threads(int *tids, size_t room) {
  size_t count = 0;
  lock_acquire(&lock);
  for (const Entry *entry = entries; entry; entry = entry->next)
    if (!entry->of_library && count++ < room) tids[count - 1] = entry->tid;
  for (int i = 0; i < expected; i++)
    if (count++ < room) tids[count - 1] = 0;
  lock_release(&lock);
  return count;
}

void threads_forked(void) {
  entries = own_entry = NULL;
  expected = 0;
  thread_began(this_thread.stack);
}
