#include "mpi/collectives/parting.h"

enum { PAIRS_KEPT = 64, CALLS_KEPT = 8 };

typedef struct {
  uint64_t key;
  StackId together;
  uint32_t calls_apart;
  bool is_shifted; // one of the two has made a call that the other made before
  struct {
    StackId own, other;
  } first, recent[CALLS_KEPT];
} Parting;

// A pair that loses its slot to another only goes without these stacks.
static Parting partings[PAIRS_KEPT];

static Parting *parting_of(uint64_t context, int other) {
  uint64_t key = context + (uint64_t)other;
  Parting *parting = &partings[hash_mix(key) % PAIRS_KEPT];
  if (UNLIKELY(parting->key != key)) *parting = (Parting){.key = key};
  return parting;
}

void parting_note(uint64_t context, int other, StackId own_stack, StackId other_stack) {
  Parting *parting = parting_of(context, other);
  if (LIKELY(own_stack == other_stack)) {
    parting->together = own_stack;
    parting->calls_apart = 0;
    parting->is_shifted = false;
    return;
  }
  for (uint32_t i = 0; i < parting->calls_apart && i < CALLS_KEPT; i++)
    parting->is_shifted |= parting->recent[i].own == other_stack || parting->recent[i].other == own_stack;
  if (!parting->calls_apart) parting->first.own = own_stack, parting->first.other = other_stack;
  uint32_t slot = parting->calls_apart++ % CALLS_KEPT;
  parting->recent[slot].own = own_stack;
  parting->recent[slot].other = other_stack;
}

void parting_relate(Finding *finding, uint64_t context, int other, StackId other_stack) {
  const Parting *parting = parting_of(context, other);
  if (!parting->calls_apart) return;
  // Without a stack it stands for the start of the communicator.
  rs_relate(finding, (Related){.label = LABEL_LAST_TOGETHER,
                               .stack = parting->together,
                               .number = parting->is_shifted,
                               .text = parting->together ? "" : " before their first call"});
  if (parting->first.own == finding->stack && parting->first.other == other_stack) return;
  rs_relate(finding, (Related){.label = LABEL_PARTED, .stack = parting->first.own});
  rs_relate(finding, (Related){.label = LABEL_PARTED, .stack = parting->first.other, .remote = true, .rank = other});
}

Related parting_clue(const Dependency *dependency) {
  const Parting *parting = parting_of(dependency->question.words[0], dependency->rank);
  if (parting->calls_apart)
    return (Related){.label = LABEL_PARTED, .stack = parting->first.other, .remote = true, .rank = dependency->rank};
  return (Related){.label = parting->together ? LABEL_LAST_TOGETHER : LABEL_NONE,
                   .stack = parting->together,
                   .remote = true,
                   .rank = world.rank};
}
