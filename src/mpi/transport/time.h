// time.h: the clock by which the checker paces itself. No finding ever rests on it.
#pragma once
#include <stdint.h>
#include <time.h>

typedef int64_t Time; // nanoseconds
#define MICROSECOND ((Time)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

static inline Time time_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static inline Time time_now(void) { return time_on(CLOCK_MONOTONIC); }
static inline Time time_worked(void) { return time_on(CLOCK_THREAD_CPUTIME_ID); }
