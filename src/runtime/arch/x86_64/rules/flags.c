// flags.c: the shadow of the flags, which is kept by condition.
#include "runtime/arch/x86_64/rules/step.h"

static const struct {
  uint16_t flags;
  uint8_t condition;
} CONDITIONS[] = {{OF, IS_O}, {CF, IS_B},       {ZF, IS_E},      {SF, IS_S},
                  {PF, IS_P}, {CF | ZF, IS_BE}, {SF | OF, IS_L}, {SF | OF | ZF, IS_LE}};
enum { SINGLE_FLAGS = 5 };

unsigned flags_undefined(void) {
  unsigned conditions = cpu.shadow[SLOT_FLAGS].bytes[0], flags = 0;
  for (unsigned i = 0; conditions && i < SINGLE_FLAGS; i++)
    if (conditions & CONDITIONS[i].condition) flags |= CONDITIONS[i].flags;
  return flags;
}

void flags_store(const Step *step) {
  unsigned changed = step->op->flags_written | step->op->flags_fixed, conditions = 0;
  if (!changed || step->keeps_flags) return;
  unsigned spoilt = step->flags & step->op->flags_written, flags = spoilt | (flags_undefined() & ~changed);
  for (unsigned i = 0; flags && i < COUNT_OF(CONDITIONS); i++) {
    bool decided = step->decided & CONDITIONS[i].condition && !(CONDITIONS[i].flags & ~changed);
    if (flags & CONDITIONS[i].flags && !decided) conditions |= CONDITIONS[i].condition;
  }
  cpu.shadow[SLOT_FLAGS].words[0] = conditions;
  slot_changed(SLOT_FLAGS, spoilt ? step->origin : 0);
}

bool condition_holds(uint64_t flags, unsigned condition) {
  bool less = !(flags & SF) != !(flags & OF);
  const bool holds[] = {flags & OF, flags & CF, flags & ZF, flags & (CF | ZF),
                        flags & SF, flags & PF, less,       less || flags & ZF};
  return holds[condition / 2] ^ (condition & 1);
}

static bool known_to_hold(const Step *step, unsigned condition) {
  return !(cpu.shadow[SLOT_FLAGS].bytes[0] >> condition / 2 & 1) && condition_holds(step->registers->flags, condition);
}

// "Below or equal" and "less or equal" hold whenever one of their halves is known to.
bool condition_undefined(const Step *step, unsigned condition) {
  enum { BELOW = 2, EQUAL_TO = 4, LESS = 12 };
  unsigned undefined = cpu.shadow[SLOT_FLAGS].bytes[0] & 1U << condition / 2;
  if (!(undefined & (IS_BE | IS_LE))) return undefined;
  return !known_to_hold(step, EQUAL_TO) && !known_to_hold(step, undefined == IS_BE ? BELOW : LESS);
}
