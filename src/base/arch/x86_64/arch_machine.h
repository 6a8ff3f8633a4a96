// arch_machine.h: what all of the code in the checked process needs to know of the processor and its ABI.
// The build puts one processor's folder on the include path, so no code chooses between them.
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#define PROCESSOR_NAME "x86-64"
#define GLIBC_LOADER "/lib64/ld-linux-x86-64.so.2"
enum { ELF_MACHINE = EM_X86_64, HAS_TRANSLATOR = true };

// Other processors know PAGE_BYTES only at run time, so it may not size an array.
enum { PAGE_BYTES = 4096, SMALLEST_PAGE = PAGE_BYTES, CACHE_LINE_BYTES = 64, LONGEST_INSTRUCTION = 15 };

// ---- Calls and frames ----

enum {
  REGISTER_ARGUMENTS = 6,       // integers and pointers; the rest go on the stack
  ABI_RED_ZONE = 128,           // below the stack pointer, where a function may keep data
  KEPT_THREAD_STACK = 16 << 10, // when a thread ends, glibc gives back all that lies further below its stack pointer
};
enum { DWARF_BP = 6, DWARF_SP = 7, DWARF_REGISTERS = 16, DWARF_RETURN = 16 };  // columns of the unwinding tables
static const uint8_t DWARF_ARGUMENTS[REGISTER_ARGUMENTS] = {5, 4, 1, 2, 8, 9}; // rdi, rsi, rdx, rcx, r8, r9

// Where a frame keeps its return address, from its CFA, which is its caller's stack pointer.
enum { HAS_LINK_REGISTER = false, RETURN_ADDRESS_OFFSET = -8 };
static inline uintptr_t without_signature(uintptr_t return_address) { return return_address; }
static inline uintptr_t return_address_slot(uintptr_t cfa) { return cfa + RETURN_ADDRESS_OFFSET; }

// A point from which a stack can be unwound.
typedef struct {
  uintptr_t pc, sp, bp;  // pc points into the instruction, so for a caller it is the return address less one
  bool red_zone_is_dead; // the function is known to keep nothing below sp
} Site;
static inline uintptr_t site_link(const Site *site) { return (void)site, 0; }
static inline void site_set_link(Site *site, uintptr_t link) { (void)site, (void)link; }
// The caller of the function whose frame pointer is `frame`.
static inline Site site_of_frame(const uintptr_t *frame) {
  return (Site){frame[1] - 1, (uintptr_t)&frame[2], frame[0], false};
}
// The caller of a function that has pushed nothing.
static inline Site caller_of_leaf(Site leaf) { return (Site){*(uintptr_t *)leaf.sp - 1, leaf.sp + 8, leaf.bp, false}; }
// The caller of the function that this stands in, which thereby keeps a frame pointer.
#define SITE_OF_CALLER() \
  ((Site){(uintptr_t)__builtin_return_address(0) - 1, (uintptr_t)__builtin_frame_address(0) + 16, \
          *(uintptr_t *)__builtin_frame_address(0), false})

// Both registers that a function may return its result in. MPI_Wtime uses the second.
typedef struct {
  int64_t integer;
  double real;
} Result;
#define CALL_ANY(function, ...) ((Result(*)(int64_t, ...))(function))(__VA_ARGS__)

// Defines `type name(void)`. `fill` gets the caller's own object, by the hidden argument, so that it can set its
// shadow.
#define RETURNS_STRUCTURE(type, name, fill) \
  void *returning_##name(void *result) __asm__(#name); \
  void *returning_##name(void *result) { return fill(result), result; }

// ---- The loader's relocations that hold a symbol's address ----

enum { RELOCATION_GOT = R_X86_64_GLOB_DAT, RELOCATION_PLT = R_X86_64_JUMP_SLOT, RELOCATION_DATA = R_X86_64_64 };

// ---- Instructions ----

static inline void spin_pause(void) { __builtin_ia32_pause(); }
static inline void prefetch_for_writing(const void *at) { __asm__("prefetchw (%0)" : : "r"(at)); }
static inline uint64_t cycle_count(void) { return __builtin_ia32_rdtsc(); }
static inline uintptr_t thread_pointer(void) {
  uintptr_t pointer;
  __asm__("mov %%fs:0, %0" : "=r"(pointer)); // GCC has the built-in only from version 11
  return pointer;
}

// Returns the kernel's answer: a negative errno on failure.
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}
