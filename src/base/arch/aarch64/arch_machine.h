// arch_machine.h: what all of the code in the checked process needs to know of AArch64 and its ABI (AAPCS64).
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

#define PROCESSOR_NAME "AArch64"
#define GLIBC_LOADER "/lib/ld-linux-aarch64.so.1"
enum { ELF_MACHINE = EM_AARCH64, HAS_TRANSLATOR = false };

enum { SMALLEST_PAGE = 4096, CACHE_LINE_BYTES = 64, LONGEST_INSTRUCTION = 4 };

// Each file asks for itself, so that none depends on the order of start-up. A shift lets the compiler spare divisions.
static inline unsigned page_bits(void) {
  static unsigned known;
  unsigned bits = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (__builtin_expect(bits, 1)) return bits;
  bits = (unsigned)__builtin_ctzl(getauxval(AT_PAGESZ));
  __atomic_store_n(&known, bits, __ATOMIC_RELAXED);
  return bits;
}
#define PAGE_BYTES ((size_t)1 << page_bits())

// ---- Calls and frames ----

enum {
  REGISTER_ARGUMENTS = 8, // integers and pointers; the rest go on the stack
  ABI_RED_ZONE = 0,
  KEPT_THREAD_STACK = 128 << 10, // when a thread ends, glibc gives back all that lies further below its stack pointer
};
enum { DWARF_BP = 29, DWARF_RETURN = 30, DWARF_SP = 31, DWARF_REGISTERS = 32 }; // columns of the unwinding tables
static const uint8_t DWARF_ARGUMENTS[REGISTER_ARGUMENTS] = {0, 1, 2, 3, 4, 5, 6, 7};

// A call leaves the return address in a register, and only the unwinding tables say where a function stores it. These
// hold for a frame whose record is at its top, as the runtime's own assembly has it.
enum { HAS_LINK_REGISTER = true, RETURN_ADDRESS_OFFSET = -8 };
static inline uintptr_t return_address_slot(uintptr_t cfa) { return cfa + RETURN_ADDRESS_OFFSET; }

// xpaclri, which a processor without pointer authentication takes for a hint.
static inline uintptr_t without_signature(uintptr_t return_address) {
  register uintptr_t link __asm__("x30") = return_address;
  __asm__("hint #7" : "+r"(link));
  return link;
}

// A point from which a stack can be unwound.
typedef struct {
  uintptr_t pc, sp, bp; // pc points into the instruction, so for a caller it is the return address less one
  bool red_zone_is_dead;
  uintptr_t link; // the link register where a signal came; 0 at a call, which has overwritten it
} Site;
static inline uintptr_t site_link(const Site *site) { return without_signature(site->link); }
static inline void site_set_link(Site *site, uintptr_t link) { site->link = link; }
// The caller of the function whose frame pointer is `frame`.
static inline Site site_of_frame(const uintptr_t *frame) {
  return (Site){without_signature(frame[1]) - 1, (uintptr_t)&frame[2], frame[0], false, 0};
}
// The caller of a function that has stored nothing.
static inline Site caller_of_leaf(Site leaf) { return (Site){site_link(&leaf) - 1, leaf.sp, leaf.bp, false, 0}; }
// The caller of the function that this stands in, which thereby keeps a frame pointer.
#define SITE_OF_CALLER() \
  ((Site){without_signature((uintptr_t)__builtin_return_address(0)) - 1, (uintptr_t)__builtin_dwarf_cfa(), \
          *(uintptr_t *)__builtin_frame_address(0), false, 0})

// Both registers that a function may return its result in. MPI_Wtime uses the second. C passes such a pair in x0 and
// x1, so it is moved from d0 after a call, and back by the stub. Both moves are in stubs.S.
typedef struct {
  int64_t integer;
  uint64_t real;
} Result;
__attribute__((visibility("default"))) Result rs_call_any(const void *function, const int64_t arguments[16]);
#define CALL_ANY(function, ...) rs_call_any(function, (const int64_t[16]){__VA_ARGS__})

// Defines `type name(void)`, whose result `fill` writes.
#define RETURNS_STRUCTURE(type, name, fill) \
  type name(void) { \
    type result; \
    return fill(&result), result; \
  }

// ---- The loader's relocations that hold a symbol's address ----

enum { RELOCATION_GOT = R_AARCH64_GLOB_DAT, RELOCATION_PLT = R_AARCH64_JUMP_SLOT, RELOCATION_DATA = R_AARCH64_ABS64 };

// ---- Instructions ----

static inline void spin_pause(void) { __asm__ volatile("isb"); } // `yield` takes no time on a core with one thread
static inline void prefetch_for_writing(const void *at) { __builtin_prefetch(at, 1); }
static inline uint64_t cycle_count(void) { // the generic timer, whose rate differs from one machine to the next
  uint64_t count;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
}
static inline uintptr_t thread_pointer(void) { return (uintptr_t)__builtin_thread_pointer(); }

// Returns the kernel's answer: a negative errno on failure.
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}
