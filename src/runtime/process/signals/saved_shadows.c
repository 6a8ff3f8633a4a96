// saved_shadows.c: keeps the shadows of the registers while a handler runs. They stay out of the frame, which must fit
// the program's alternate stack, and whose registers a handler may print. Dropping them may hide a use, not invent one.
#include "runtime/base/thread.h"
#include "runtime/process/faulting.h"
#include "runtime/process/signals/signals.h"

enum { ENTRIES = 8 }; // a handler that leaves by longjmp holds one until it is the oldest

typedef struct {
  uint64_t ticket; // 0 when the entry is free
  uint64_t fingerprint;
  SlotSet dirty;
  OriginId origins[SLOT_COUNT];
  Bits shadow[SLOT_COUNT];
} SavedShadows;
static THREAD_LOCAL SavedShadows *entries;
static uint64_t tickets; // of the process, since a handler may switch contexts and return on another thread

static void drop_entries(void) {
  if (entries) pages_unmap(entries, ENTRIES * sizeof *entries);
  entries = NULL;
}

void saved_shadows_start(void) { thread_on_ending(drop_entries); }

static uint64_t fingerprint_of(const ucontext_t *context, Range vectors) {
  uint64_t hash = context_hash(context);
  for (size_t at = 0; at + sizeof(uint64_t) <= vectors.size; at += sizeof(uint64_t))
    hash = hash_step(hash, load_word((const void *)(vectors.start + at)));
  return hash;
}

uint64_t shadows_save(const ucontext_t *context, Range vectors, bool faulted) {
  SlotSet dirty = cpu.dirty & ~EVENT_SLOTS;
  // The rule of a faulting instruction has run, and will again: its results must not pass for its sources.
  if (dirty && faulted) dirty &= ~faulting_results(*context_pc(context));
  if (!dirty) return 0;
  if (!entries) entries = pages_map(ENTRIES * sizeof *entries);
  SavedShadows *entry = entries;
  for (SavedShadows *other = entries; other < entries + ENTRIES; other++)
    if (other->ticket < entry->ticket) entry = other;
  entry->ticket = __atomic_add_fetch(&tickets, 1, __ATOMIC_RELAXED);
  entry->fingerprint = fingerprint_of(context, vectors);
  entry->dirty = dirty;
  FOR_EACH_SLOT(slot, dirty) {
    entry->shadow[slot] = cpu.shadow[slot];
    entry->origins[slot] = cpu.origins[slot];
  }
  return entry->ticket;
}

void shadows_restore(uint64_t ticket, const ucontext_t *context, Range vectors) {
  for (SavedShadows *entry = entries; ticket && entry && entry < entries + ENTRIES; entry++) {
    if (entry->ticket != ticket) continue;
    entry->ticket = 0;
    // A handler that changes one register may have given another the value that it held by chance.
    if (entry->fingerprint != fingerprint_of(context, vectors)) return;
    FOR_EACH_SLOT(slot, entry->dirty) {
      cpu.shadow[slot] = entry->shadow[slot];
      cpu.origins[slot] = entry->origins[slot];
    }
    dirty_add(entry->dirty);
  }
}
