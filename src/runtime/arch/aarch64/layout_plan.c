// A unit and the one with its highest bit flipped are a pair: if the program has one, the other is its shadow.
#include "arch_layout.h"

enum { PAIRS = UNITS / 2, HEAP_UNITS = 16, FRUGAL_HEAP_UNITS = 2, ROOM_BESIDE_HEAP = 2 };
static const size_t LARGEST_HEAP = 1ULL << 42, ROOM_FOR_MAPPINGS = 1ULL << 43;

AddressLayout address_layout = {.address_bits = 48};

static bool is_free(const AddressLayout *plan, int unit) {
  return unit >= 0 && unit < UNITS && !plan->is_program[unit] && !plan->is_program[unit ^ PAIRS];
}

// Makes the area around `unit` one unit longer at each end, where there is room.
static void widen(AddressLayout *plan, int unit) {
  for (int step = -1; step <= 1; step += 2) {
    int next = unit;
    while (next >= 0 && next < UNITS && plan->is_program[next]) next += step;
    if (is_free(plan, next)) plan->is_program[next] = true;
  }
}

// In the upper half, so that few numbers pass for pointers to the heap.
static Range longest_free_run(const AddressLayout *plan) {
  Range longest = {0}, run = {PAIRS, 0};
  for (int unit = PAIRS; unit < UNITS; unit++) {
    run = is_free(plan, unit) ? (Range){run.start, run.size + 1} : (Range){(uintptr_t)unit + 1, 0};
    if (run.size > longest.size) longest = run;
  }
  return longest;
}

// The runtime's own memory follows the heap, and stops short of the end of its units, which has no shadow.
static bool place_heap(AddressLayout *plan, unsigned unit_bits, size_t most_units) {
  Range run = longest_free_run(plan);
  size_t units = min_size(most_units, LARGEST_HEAP >> unit_bits), taken;
  while ((taken = units + units / 8 + 1) + ROOM_BESIDE_HEAP > run.size && units) units /= 2;
  if (!units) return false;
  size_t first = run.start + (run.size - taken) / 2;
  for (size_t unit = first; unit < first + taken; unit++) plan->is_program[unit] = true;
  plan->heap = (Range){first << unit_bits, units << unit_bits};
  plan->own = (Range){range_end(plan->heap), ((taken - units) << unit_bits) - (1ULL << unit_bits) / 2};
  return true;
}

bool layout_plan(const StartingLayout *start, AddressLayout *plan) {
  unsigned unit_bits = start->address_bits - (unsigned)__builtin_ctz(UNITS);
  *plan = (AddressLayout){.address_bits = start->address_bits};
  for (int unit = 0; unit < UNITS; unit++) {
    if (unit && !start->is_occupied[unit]) continue; // the first is for those who ask for low addresses
    if (!is_free(plan, unit)) return false;
    plan->is_program[unit] = true;
  }
  if (!place_heap(plan, unit_bits, start->is_frugal ? FRUGAL_HEAP_UNITS : HEAP_UNITS)) return false;
  if (start->is_frugal) return true;
  for (int unit = 0; unit < UNITS; unit++)
    if (start->is_occupied[unit]) widen(plan, unit);
  for (size_t round = 0; round < min_size(ROOM_FOR_MAPPINGS >> unit_bits, PAIRS); round++)
    widen(plan, (int)(start->mappings >> unit_bits));
  return true;
}
