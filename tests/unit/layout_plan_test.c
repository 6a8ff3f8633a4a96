// Plans address spaces of each width that kernels have, around mappings scattered as they scatter them.
// sources: src/runtime/arch/ARCH/layout_plan.c src/runtime/base/bytes.c
// libraries: runtime_options
// processor: aarch64
#include "arch_layout.h"
#include "expect.h"

static void plan_one(unsigned address_bits) {
  unsigned unit_bits = address_bits - (unsigned)__builtin_ctz(UNITS);
  StartingLayout start = {.address_bits = address_bits, .is_frugal = random() % 4 == 0};
  // The stack is at the top, the libraries up to an eighth below, and a PIE that far above two thirds.
  long libraries = UNITS - 1 - random() % (UNITS / 8),
       program = random() % 2 ? UNITS * 2 / 3 + random() % (UNITS / 8) : 0;
  start.is_occupied[UNITS - 1] = start.is_occupied[libraries] = start.is_occupied[program] = true;
  start.mappings = (uintptr_t)libraries << unit_bits;

  AddressLayout plan;
  EXPECT(layout_plan(&start, &plan));
  for (unsigned unit = 0; unit < UNITS; unit++) {
    EXPECT(plan.is_program[unit] || !start.is_occupied[unit]);
    EXPECT(!plan.is_program[unit] || !plan.is_program[unit ^ UNITS / 2]);
  }
  EXPECT(plan.heap.size >= 1ULL << 33 && plan.own.start == range_end(plan.heap) && plan.own.size);
  for (uintptr_t unit = plan.heap.start >> unit_bits; unit <= (range_end(plan.own) - 1) >> unit_bits; unit++)
    EXPECT(plan.is_program[unit] && !start.is_occupied[unit]);
}

int main(void) {
  static const unsigned widths[] = {39, 42, 47, 48};
  srandom(1);
  for (int round = 0; round < 4000; round++) plan_one(widths[round % COUNT_OF(widths)]);

  StartingLayout clashing = {.address_bits = 48, .is_occupied = {[10] = true, [10 + UNITS / 2] = true}};
  EXPECT(!layout_plan(&clashing, &(AddressLayout){0}));
}
