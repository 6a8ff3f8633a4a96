// Every malloc, free and MPI call asks for its stack, and mostly for one that it has had before. Each thread remembers
// its recent walks, and repeats only their loads, which do not depend on each other.
#include "runtime/modules/stacks.h"
#include "runtime/base/intern.h"
#include "runtime/base/thread.h"
#include "runtime/modules/modules.h"
#include "runtime/modules/unwind.h"

enum { MAX_STACKS = 1 << 22, SET_BITS = 7, WAYS = 4 };

typedef struct {
  uintptr_t pc, sp, bp;
  StackId stack; // 0 if the way is unused
  StackId region_callers;
} KnownStack;

// Several ways, because one site at one depth is reached through different callers.
typedef struct {
  KnownStack ways[WAYS];
  uint64_t generation;
  unsigned next_victim;
  WalkInputs inputs[WAYS];
} MemoSet;

static InternTable depot;
static size_t depth;
static THREAD_LOCAL StackId latest;
static THREAD_LOCAL MemoSet *memo;
static THREAD_LOCAL bool memo_closed; // it is being written, and a signal handler must keep out; or the thread ends

static void drop_memo(void) {
  memo_closed = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (memo) pages_unmap(memo, sizeof *memo << SET_BITS);
  memo = NULL;
}

void stacks_start(void) {
  unwind_start();
  intern_start(&depot, 18, MAX_STACKS);
  depth = max_size(1, min_size(rs_settings()->frames, MAX_FRAMES));
  thread_on_ending(drop_memo);
}

StackId rs_stack_intern(const CodeRef *frames, size_t count) {
  if (!count) return 0;
  StackId stack = intern(&depot, frames, min_size(count, MAX_FRAMES));
  // In a full depot, the innermost frames may be known as a stack of their own.
  while (UNLIKELY(!stack) && --count) stack = intern_find(&depot, frames, count);
  return stack;
}

size_t rs_stack_frames(StackId stack, const CodeRef **frames) {
  const Interned *entry = interned(&depot, stack);
  *frames = entry ? entry->words : NULL;
  return entry ? entry->count : 0;
}

// The frames in which libc starts a thread do not count, so a worker shows as many callers as the thread that it helps.
static size_t add_region_callers(CodeRef codes[MAX_FRAMES], size_t count) {
  const CodeRef *callers;
  size_t known = rs_stack_frames(this_thread.region_callers, &callers), counted = 0;
  for (size_t i = 0; i < count; i++) counted += rs_role_of(codes[i]) != MODULE_LIBC;
  for (size_t i = 0; i < known && counted + i < depth && count < MAX_FRAMES; i++) codes[count++] = callers[i];
  return count;
}

static StackId walk_and_intern(const Site *site, WalkInputs *inputs) {
  CodeRef codes[MAX_FRAMES];
  size_t count = walk_codes(site, codes, depth, inputs);
  return rs_stack_intern(codes, this_thread.region_callers ? add_region_callers(codes, count) : count);
}

static MemoSet *set_of(const Site *site) { return &memo[hash_step(0, site->pc + (site->sp << 16)) >> (64 - SET_BITS)]; }

__attribute__((noinline)) static StackId walk_and_remember(const Site *site) {
  if (memo_closed) return walk_and_intern(site, NULL);
  memo_closed = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (!memo) memo = pages_map(sizeof *memo << SET_BITS);
  MemoSet *set = set_of(site);
  if (set->generation != modules_generation) memset(set->ways, 0, sizeof set->ways);
  set->generation = modules_generation;
  unsigned way = set->next_victim++ % WAYS;
  StackId stack = walk_and_intern(site, &set->inputs[way]);
  set->ways[way] = (KnownStack){site->pc, site->sp, site->bp, set->inputs[way].count <= MAX_WALK_INPUTS ? stack : 0,
                                this_thread.region_callers};
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  memo_closed = false;
  return stack;
}

static inline StackId stack_at(const Site *site) {
  if (UNLIKELY(!memo || memo_closed)) return walk_and_remember(site);
  const MemoSet *set = set_of(site);
  if (LIKELY(set->generation == modules_generation)) {
    for (unsigned way = 0; way < WAYS; way++) {
      const KnownStack *known = &set->ways[way];
      const WalkInputs *inputs = &set->inputs[way];
      StackId stack = known->stack;
      if (known->pc == site->pc && known->sp == site->sp && stack && (known->bp == site->bp || !inputs->uses_bp) &&
          known->region_callers == this_thread.region_callers && inputs_unchanged(inputs, site->sp))
        return stack;
    }
  }
  return walk_and_remember(site);
}

StackId rs_stack_at(const Site *site) { return latest = stack_at(site); }
bool stack_is_latest(StackId stack) { return stack == latest; }
