// status.h: what a checked process keeps ready for `ranksan --status`. Its supervisor reads it from outside, so a
// thread that sleeps need not be woken. A thread that runs is asked to post its place with STATUS_SIGNAL.
#pragma once
#include "record/facts.h"
#include <signal.h>

// It is ignored by default, so one that comes just after an exec does no harm. It is queued with this value.
enum { STATUS_SIGNAL = SIGURG, STATUS_SIGNAL_VALUE = 0x72616e6b };
enum { STATUS_THREADS = 1024, STATUS_WAITS = 4, STATUS_SITES = 8, STATUS_TEXT = 80, STATUS_NAME = 48 };
enum { ONE_OF_SEVERAL = -1 };

// Frames in the process's memory, which never change.
typedef struct {
  uint64_t address, count;
} FramesAt;

typedef struct {
  int32_t rank;           // or ONE_OF_SEVERAL
  char what[STATUS_TEXT]; // completes "waits for rank 1 ..."
} StatusWait;

typedef struct {
  char name[STATUS_NAME]; // of the MPI function; empty outside one
  uint32_t wait_count;    // it may exceed those that are listed
  uint32_t ends_with_any; // one of them is enough
  StatusWait waits[STATUS_WAITS];
} StatusCall;

typedef struct {
  int32_t tid;         // 0 for a free entry
  uint32_t posts;      // rises before and after each change, so it is odd meanwhile
  uint32_t in_syscall; // of the program's: it is still where it last posted
  FramesAt stack;
  StatusCall call;
} ThreadStatus;

// How the live blocks of one call stack have grown, in times of CLOCK_MONOTONIC.
typedef struct {
  uint64_t bytes, blocks, first_bytes;
  int64_t first_ms, last_ms;
} Growth;

typedef struct {
  uint32_t thread_count; // no later entry has been used
  uint32_t site_count;
  struct {
    FramesAt stack;
    Growth growth;
  } sites[STATUS_SITES];
  ThreadStatus threads[STATUS_THREADS];
} StatusBoard;

// Whether it has not stood still for longer than it grew. Samples of a young process are a few seconds apart at most.
static inline bool growth_is_recent(const Growth *growth, int64_t now_ms) {
  return now_ms - growth->last_ms <= growth->last_ms - growth->first_ms + 2000;
}
