// A new peak does not copy every site's figures. Each site saves its own when it first changes after that peak.
#include "runtime/heap/usage.h"
#include "runtime/base/channel.h"
#include "runtime/base/thread.h"
#include "runtime/heap/by_stack.h"
#include "runtime/heap/growth.h"
#include "runtime/heap/owners.h"
#include <stdlib.h>
#include <time.h>

typedef struct {
  int64_t bytes, blocks;
} Share;

typedef struct {
  StackId stack;
  Share now, at_peak;
  uint64_t peak_number; // the peak that at_peak belongs to
} SiteUsage;

enum { SMALLEST_SHARE = 1000 }; // a site with less than this fraction of the peak is left out

Usage usage;
THREAD_LOCAL int64_t unsettled_bytes;
static Lock lock;
static ByStack sites = {.entry_bytes = sizeof(SiteUsage)};
static uint64_t peak_number;
static struct {
  uint64_t began, next; // in milliseconds
  int64_t most, changes, changed_bytes;
} sampling;

void usage_start(void) {
  usage.by_site = rs_settings()->heap_profile;
  lock_enrol(&lock, HEAP_LOCK_ORDER);
  thread_on_ending(usage_settle);
}

void usage_settle(void) {
  int64_t bytes = __atomic_add_fetch(&usage.bytes, unsettled_bytes, __ATOMIC_RELAXED);
  unsettled_bytes = 0;
  growth_note(bytes);
}

static Share share_at_peak(const SiteUsage *site) {
  return site->peak_number == peak_number ? site->at_peak : site->now;
}

// Samples grow rarer as the run grows longer, so that a week's run has a few hundred.
static void send_sample(bool is_due) {
  enum { SAMPLES_PER_DOUBLING = 24, SHORTEST_MS = 10 };
  struct timespec now = {0};
  RAW_SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  uint64_t milliseconds = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
  if (!sampling.began) sampling.began = milliseconds;
  milliseconds -= sampling.began;
  sampling.changes = sampling.changed_bytes = 0;
  if (!is_due && milliseconds < sampling.next) return;
  HeapSampleRecord sample = {milliseconds, (uint64_t)(is_due ? usage.bytes : sampling.most)};
  channel_send(RECORD_HEAP_SAMPLE, &sample, sizeof sample, NULL, 0);
  sampling.next = milliseconds + max_size(SHORTEST_MS, milliseconds / SAMPLES_PER_DOUBLING);
  sampling.most = usage.bytes;
}

// Reading the clock costs more than an allocation, so it waits for many changes, or for a visible one.
static void note_change(int64_t bytes) {
  enum { CHANGES_PER_LOOK = 256, VISIBLE_SHARE = 64 };
  if (usage.bytes > sampling.most) sampling.most = usage.bytes;
  sampling.changed_bytes += bytes;
  if (++sampling.changes == CHANGES_PER_LOOK || labs(sampling.changed_bytes) > usage.peak / VISIBLE_SHARE)
    send_sample(false);
}

void usage_add_to_site(StackId stack, int64_t bytes, int blocks) {
  lock_acquire(&lock);
  SiteUsage *site = by_stack_entry(&sites, stack);
  site->at_peak = share_at_peak(site);
  site->peak_number = peak_number;
  site->now = (Share){site->now.bytes + bytes, site->now.blocks + blocks};
  usage.bytes += bytes;
  if (usage.bytes > usage.peak) usage.peak = usage.bytes, peak_number++;
  note_change(bytes);
  lock_release(&lock);
  if (usage.bytes / MAX_UNSETTLED != (usage.bytes - bytes) / MAX_UNSETTLED) growth_note(usage.bytes);
}

static void send_site(void *entry) {
  const SiteUsage *site = entry;
  Share share = share_at_peak(site);
  if (share.bytes <= usage.peak / SMALLEST_SHARE || owner_by_stack(site->stack, OWNER_LIBC) == OWNER_LIBRARY) return;
  const CodeRef *frames;
  HeapSiteRecord record = {share.bytes, share.blocks, rs_stack_frames(site->stack, &frames)};
  channel_send(RECORD_HEAP_SITE, &record, sizeof record, frames, record.frames * sizeof *frames);
}

void usage_send_profile(void) {
  lock_acquire(&lock);
  by_stack_visit(&sites, send_site);
  sampling.next = 0;
  if (usage.by_site) send_sample(false), send_sample(true);
  lock_release(&lock);
}
