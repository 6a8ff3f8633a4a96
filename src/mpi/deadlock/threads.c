// Asks the kernel what the program's other threads are doing. One that sleeps with no timeout on a lock, a condition
// or a join of this process can only be woken by another thread or by a signal handler.
#include "mpi/deadlock/blocked.h"
#include "mpi/deadlock/wakeups.h"
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, FILE_BYTES = 4096 };

typedef struct {
  int ids[MAX_THREADS];
  size_t count;
} Threads;

static bool read_about(int thread, const char *topic, char text[FILE_BYTES]) {
  snprintf(text, FILE_BYTES, "/proc/self/task/%d/%s", thread, topic);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  ssize_t size = read(file, text, FILE_BYTES - 1);
  close(file);
  text[larger(size, 0)] = '\0';
  return size > 0;
}

static bool is_among(const Threads *threads, unsigned long id) {
  for (size_t i = 0; i < threads->count; i++)
    if ((unsigned long)threads->ids[i] == id) return true;
  return false;
}

typedef enum { THREAD_MAY_RUN, THREAD_JOINS, THREAD_AWAITS_FUTEX } ThreadState;

static ThreadState state_of(int thread, const Threads *threads) {
  enum { NUMBER, ADDRESS, OPERATION, VALUE, TIMEOUT, WORDS };
  char text[FILE_BYTES], *cursor = text;
  if (!read_about(thread, "syscall", text)) return THREAD_MAY_RUN;
  unsigned long words[WORDS];
  for (int i = 0; i < WORDS; i++) words[i] = strtoul(cursor, &cursor, 0); // "running" reads as zeros
  int command = (int)words[OPERATION] & FUTEX_CMD_MASK;
  if (words[NUMBER] != SYS_futex || words[TIMEOUT] || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
    return THREAD_MAY_RUN;
  if (words[OPERATION] & FUTEX_PRIVATE_FLAG) return THREAD_AWAITS_FUTEX;
  // pthread_join waits on a shared futex that holds the other thread's id. Another process may wake any other.
  return is_among(threads, words[VALUE]) ? THREAD_JOINS : THREAD_MAY_RUN;
}

static long times_asleep(int thread) {
  static const char field[] = "\nvoluntary_ctxt_switches:";
  char text[FILE_BYTES];
  const char *line = read_about(thread, "status", text) ? strstr(text, field) : NULL;
  return line ? strtol(line + strlen(field), NULL, 10) : -1;
}

static bool is_blocked(const List *blocked_threads, int thread) {
  for (const Link *link = blocked_threads->first; link; link = link->later)
    if (RECORD_OF(link, BlockedThread, link)->thread == thread) return true;
  return false;
}

// A number that changes whenever a sleeping thread has run, or -1 if a thread may run. Sets `handler_can_wake` if one
// sleeps on a futex, which may be a semaphore that a signal handler posts.
static long count_wakeups(const List *blocked_threads, bool *handler_can_wake) {
  Threads threads;
  threads.count = rs_program_threads(threads.ids, MAX_THREADS);
  if (threads.count > MAX_THREADS) return -1;
  long total = 0;
  for (size_t i = 0; i < threads.count; i++) {
    int thread = threads.ids[i];
    if (is_blocked(blocked_threads, thread)) continue;
    ThreadState state = state_of(thread, &threads);
    long times = state == THREAD_MAY_RUN ? -1 : times_asleep(thread);
    if (times < 0) return -1;
    *handler_can_wake |= state == THREAD_AWAITS_FUTEX;
    total += times + thread;
  }
  return total;
}

// One pass is not enough: a thread that it has not reached yet, or the last signal of a timer, may wake one that it has
// passed.
bool threads_are_stalled(const List *blocked_threads, bool handler_can_wake) {
  long first = count_wakeups(blocked_threads, &handler_can_wake);
  if (first < 0 || (handler_can_wake && signal_handler_may_run())) return false;
  return count_wakeups(blocked_threads, &handler_can_wake) == first;
}
