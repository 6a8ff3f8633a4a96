// arch_layout.h: where the program's memory, its shadow and the runtime's own memory lie in the address space.
// Kernels give a process 39, 42, 47 or 48 bits and scatter it over as much as an eighth of them, so all of this is
// chosen at start-up, around what is there.
#pragma once
#include "base/base.h"

enum { UNITS = 128 };
typedef struct {
  unsigned address_bits;
  bool is_program[UNITS];
  Range heap, own;
} AddressLayout;
extern AddressLayout address_layout __attribute__((visibility("hidden")));

#define ADDRESS_BITS (address_layout.address_bits)
#define UNIT_BITS (ADDRESS_BITS - 7)
#define HEAP_SPACE (address_layout.heap)
#define OWN_SPACE (address_layout.own)
static inline bool is_program_unit(unsigned unit) { return address_layout.is_program[unit]; }
static inline bool is_canonical(uintptr_t address) { return (void)address, true; } // every fault names its address

// The shadow lies at the address with its highest bit flipped. Only translated code needs the other maps.
#define SHADOW_BIT (ADDRESS_BITS - 1)
enum { MAPS = 1, SHADOW_SKEW = 0, UNUSABLE_TOP = 0, RACE_MAP_FLIP = 0, RACE_MAP_SKEW = 0 };

// What the process has when it starts.
typedef struct {
  unsigned address_bits;
  bool is_occupied[UNITS];
  uintptr_t mappings; // an address where the kernel puts them
  bool is_frugal;     // take as few addresses as will do
} StartingLayout;

// False if two things lie where each needs the other's place for its shadow.
bool layout_plan(const StartingLayout *start, AddressLayout *plan);
bool layout_choose(void); // plans address_layout for this process
