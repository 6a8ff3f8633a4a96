// Looks at what the process has mapped, and plans the rest of its address space.
#include "arch_layout.h"
#include "runtime/base/mappings.h"

// An emulator may list its own mappings, above the program's, and the addresses that it keeps for the program.
static bool note_mapping(const Mapping *mapping, void *argument) {
  StartingLayout *start = argument;
  unsigned unit_bits = start->address_bits - (unsigned)__builtin_ctz(UNITS);
  size_t last = min_size((range_end(mapping->range) - 1) >> unit_bits, UNITS - 1);
  for (size_t unit = mapping->range.start >> unit_bits; mapping->protection && unit <= last; unit++)
    start->is_occupied[unit] = true;
  return true;
}

// The kernel puts the stack at the top. An emulator may not, but puts the program two thirds up as the kernel does.
bool layout_choose(void) {
  uintptr_t highest = (uintptr_t)__builtin_frame_address(0) | getauxval(AT_PHDR);
  StartingLayout start = {.address_bits = 64 - (unsigned)__builtin_clzl(highest),
                          .mappings = thread_pointer(),
                          .is_frugal = debug_switch("few-addresses")};
  if (!mappings_visit(note_mapping, &start)) rs_fail("/proc/thread-self/maps cannot be read");
  return layout_plan(&start, &address_layout);
}
