// arch_layout.h: where the program's memory, its maps and the runtime's own memory lie in the address space.
#pragma once
#include "base/base.h"

// Addresses are given out in units of 2^UNIT_BITS bytes.
enum { ADDRESS_BITS = 47, UNIT_BITS = 40, UNITS = 1 << (ADDRESS_BITS - UNIT_BITS) };
// The processor refuses any other address with a protection fault, which names no address.
static inline bool is_canonical(uintptr_t address) { return (uintptr_t)((intptr_t)(address << 16) >> 16) == address; }

// Each map lies at the program's address with some of bits 44 and 45 flipped.
// The shadow is also skewed. Processors match addresses by their low bits when they predict cache ways and forward
// stores, and a byte that agreed with its shadow in all of them would make loops up to 70% slower.
enum { MAPS = 3, SHADOW_BIT = 44, SHADOW_SKEW = 0x5a5000 };

// The race map lies at the address with these bits flipped, and is skewed for the same reason.
static const uintptr_t RACE_MAP_FLIP = 0x44ULL << UNIT_BITS;
enum { RACE_MAP_SKEW = 0x2d2800 };

// The units where the program can have memory.
static inline bool is_program_unit(unsigned unit) {
  // Where `ulimit -s unlimited` puts mappings. It is a gap otherwise, since its shadow is where wild pointers often go.
  if (unit >= 0x13 && unit < 0x16) return thread_pointer() >> UNIT_BITS < 0x16;
  return unit == 0                       // a program that is not position-independent, and MAP_32BIT
         || unit == 0x55 || unit == 0x56 // any other program
         || unit >= 0x78;                // the heap, the runtime's own memory, mappings and the stack
}
enum { UNUSABLE_TOP = PAGE_BYTES }; // the kernel keeps the very last page to itself
static inline bool layout_choose(void) { return true; }

// Where the heap takes its memory from: reserved with no access, away from libraries, with SHADOW_BIT set.
static const Range HEAP_SPACE = {0x780000000000, 0x040000000000};
// The runtime's own memory has shadow, since the MPI library works on our buffers and can be checked.
static const Range OWN_SPACE = {0x7c0000000000, 0x008000000000};
