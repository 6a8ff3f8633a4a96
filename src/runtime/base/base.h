// base.h: what all of the runtime stands on. Any thread may call, from any instruction.
// The runtime is built with -mgeneral-regs-only and makes raw system calls, so it leaves the program's vector state
// and errno alone. Only code entered by a function call, or under rs_with_vectors_saved, may call a library.
#pragma once
#include "runtime/api/api.h"
#include "runtime/base/bytes.h"
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { PAGE_BYTES = 4096, ABI_RED_ZONE = 128 };
static inline uintptr_t round_down(uintptr_t value, uintptr_t unit) { return value & ~(unit - 1); }
static inline uintptr_t round_up(uintptr_t value, uintptr_t unit) { return round_down(value + unit - 1, unit); }
static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline uintptr_t range_end(Range range) { return range.start + range.size; }
static inline Range whole_pages_in(Range range) {
  uintptr_t first = round_up(range.start, PAGE_BYTES), last = round_down(range.start + range.size, PAGE_BYTES);
  return (Range){first, last > first ? last - first : 0};
}
static inline bool range_holds(Range range, uintptr_t address) { return address - range.start < range.size; }
static inline bool range_contains(Range outer, Range inner) {
  return range_holds(outer, inner.start) && inner.size <= range_end(outer) - inner.start;
}
static inline bool ranges_overlap(Range a, Range b) { return a.start < range_end(b) && b.start < range_end(a); }

// Words at any alignment.
typedef uint64_t __attribute__((aligned(1), may_alias)) Word;
typedef uint32_t __attribute__((aligned(1), may_alias)) HalfWord;
static inline uint64_t load_word(const void *from) { return *(const Word *)from; }
static inline void store_word(void *to, uint64_t word) { *(Word *)to = word; }
static inline uint64_t repeated(uint8_t byte) { return byte * 0x0101010101010101ULL; }

// The high bits of the result depend on all bits of both arguments.
static inline uint64_t hash_step(uint64_t hash, uint64_t word) {
  return ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15ULL;
}
static inline uint64_t hash_text(uint64_t hash, const char *text) {
  for (; text && *text; text++) hash = hash_step(hash, (uint8_t)*text);
  return hash_step(hash, 0);
}
static inline bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }
static inline const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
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
#define RAW_SYSCALL_(n, a, b, c, d, e, f, ...) \
  raw_syscall6(n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define RAW_SYSCALL(...) RAW_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
static inline bool syscall_failed(long result) { return (unsigned long)result > -4096UL; }

// Zeroed pages of the runtime's own, which the leak scan passes over. Failure ends the process with status 125.
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);
void pages_note_own(Range range); // for a mapping that the runtime placed by itself
// The runtime's own range that holds `address` or is the next above it; empty if there is none.
Range pages_own_after(uintptr_t address);
// Takes addresses without memory behind them, left out of core files. False if something lies there.
bool pages_reserve(Range range, int protection);
bool pages_start(void);        // likewise
void pages_reset(Range range); // whole pages that were reserved become zero and writable, and hold no memory
void private_heap_start(void);

// Copies from memory that may be unmapped. Returns how many bytes it could.
size_t copy_from_program(void *to, uintptr_t from, size_t size);
// Asks the kernel whether an access to the page of `address` would succeed.
bool page_is_readable(uintptr_t address);
bool page_is_writable(uintptr_t address);

// Moves a descriptor of ours to where the program is unlikely to look, and closes it on exec.
typedef struct {
  int number;
  uint64_t device, inode; // the inode is 0 for no descriptor
} Descriptor;
Descriptor descriptor_hide(int number);
bool descriptor_intact(const Descriptor *descriptor); // false once the program has closed or replaced it

// The definition that the program would reach without ranksan. It calls the loader, so it is for start-up.
void *real_function(const char *name);

// Zero is unlocked. A signal that finds locks_held above zero must wait, since its handler may want the same lock.
typedef struct {
  int state;
} Lock;
extern THREAD_LOCAL int locks_held;
extern THREAD_LOCAL void (*after_last_unlock)(void); // cleared and called when locks_held falls to zero
// Around a change to the thread's own data, which needs no lock but must keep signal handlers out like one.
static inline void critical_begin(void) {
  locks_held++;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
void run_after_last_unlock(void);
static inline void critical_end(void) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  bool last = !--locks_held;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  if (UNLIKELY(after_last_unlock && last)) run_after_last_unlock();
}
void lock_acquire(Lock *lock);
void lock_release(Lock *lock);
// Every lock that a forked child may need is enrolled, outer locks with a lower order, and is held across fork.
void lock_enrol(Lock *lock, int order);
void locks_before_fork(void);
void locks_after_fork(void);
// For a thread that crashed, perhaps with locks held: from now on it waits only a moment for any.
void locks_abandon(void);
enum { // the innermost locks; those of other modules come before them
  ORDER_WINDOWS = 700,
  ORDER_FINDINGS,
  ORDER_THREADS,
  ORDER_TIDY,
  ORDER_TEMPLATES,
  ORDER_MODULES,
  ORDER_INTERNED,
  ORDER_CHANNEL,
  ORDER_PRIVATE_HEAP,
  ORDER_PAGES,
};

// For our own bugs: names the guest address and our line, marks the report incomplete and exits with 125.
_Noreturn void check_failed(uintptr_t pc, const char *condition, const char *file, int line);
#define CHECK_AT(pc, condition) (LIKELY(condition) ? (void)0 : check_failed(pc, #condition, __FILE__, __LINE__))
#define CHECK(condition) CHECK_AT(0, condition)

// RANKSAN_DEBUG is a list of `name` and `name:value`, separated by commas. Returns the value, "" or NULL.
const char *debug_switch(const char *name);
void debug_start(const char *switches);
// To standard error. Knows %s, %d, %u, %x and their `l` forms.
__attribute__((format(printf, 1, 2))) void debug_print(const char *format, ...);
// Likewise into `text`, cut to fit. Returns its length.
__attribute__((format(printf, 3, 4))) size_t format_text(char *text, size_t room, const char *format, ...);
_Noreturn void exit_now(int status);
