// order.h: releases and acquires, by which one thread comes after another. Each feeds both the strands, which judge
// data races, and the logical threads, which the MPI layer reads. Any thread may call, from any instruction.
//
// A lock, a barrier or a word is named by a key, usually its address. Keys share a fixed number of clocks, so none is
// ever freed, and two that meet in one clock only add order.
#pragma once
#include "runtime/base/thread.h"
#include "runtime/sync/strands.h"

typedef uint64_t SyncKey;
enum { KEY_CRITICAL = 1, KEY_ATOMIC, KEY_DESCRIPTORS, KEY_MESSAGES }; // no address is as low
static inline SyncKey key_within(SyncKey outer, uint64_t inner) { return hash_words(outer, inner); }

// Whether events of the calling thread matter now. If not, the functions below do nothing.
INLINE bool order_is_followed(void) { return (threads_overlap || open_regions) && !library_is_running(); }

void order_start(void); // before there is a second thread
void order_forked(void);

void order_release(SyncKey key);
void order_acquire(SyncKey key);
// For an instruction that has yet to run: the thread will also learn of releases that come in between.
void order_acquire_ahead(SyncKey key);
void order_finish_acquire(SyncKey key); // once it has
void order_settle(void);                // acquires those, and all that was broadcast
// An acquire. `is_for_all` if no thread is running that has not released `key`.
void order_leave_barrier(SyncKey key, bool is_for_all);

// ---- For releases that were not seen, or that no acquire may be seen for. The caller has a strand. ----

void order_learn_from(Strand *other); // all that it has done so far
void order_broadcast(void);           // to every thread, as soon as it settles

// Updates of counters all release one clock, and end no segment.
void order_release_counters(void);
void order_acquire_counters(void);

// The thread has had to call out for a cell that a higher floor would have let it overwrite. In the end it raises it.
void order_note_old_cell(void);
