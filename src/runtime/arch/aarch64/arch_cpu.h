// arch_cpu.h: the state of a translated thread, as far as code outside the translator names it. No thread is
// translated on this processor, so all of it stays zero.
#pragma once
#include "arch_context.h"
#include "runtime/api/api.h"

enum { SLOT_SIGNAL_PENDING, SLOT_RACING };
typedef uint64_t SlotSet;
#define SLOT(slot) (1ULL << (slot))

typedef struct Registers Registers;
void context_set_general(ucontext_t *context, const Registers *registers);

typedef struct {
  SlotSet dirty;
  uint32_t undefined_arguments;
} Cpu;
extern THREAD_LOCAL Cpu cpu;
extern Lock translator_lock; // guards the table of callbacks

static inline void dirty_add(SlotSet set) { __atomic_fetch_or(&cpu.dirty, set, __ATOMIC_RELAXED); }
static inline void dirty_remove(SlotSet set) { __atomic_fetch_and(&cpu.dirty, ~set, __ATOMIC_RELAXED); }
