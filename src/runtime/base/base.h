// base.h: what all of the runtime stands on. Any thread may call, from any instruction.
// The runtime is built with -mgeneral-regs-only and makes raw system calls, so it leaves the program's vector state
// and errno alone. Only code entered by a function call, or under rs_with_vectors_saved, may call a library.
#pragma once
#include "runtime/api/api.h"
#include "runtime/base/bytes.h"

// The translator treats such a function as the program's own code.
#define GUEST __attribute__((section("ranksan_guest"), noipa))

// Words at any alignment.
typedef uint64_t __attribute__((aligned(1), may_alias)) UnalignedWord;
typedef uint32_t __attribute__((aligned(1), may_alias)) UnalignedHalfWord;
static inline uint64_t load_word(const void *from) { return *(const UnalignedWord *)from; }
static inline void store_word(void *to, uint64_t word) { *(UnalignedWord *)to = word; }
static inline uint64_t repeated(uint8_t byte) { return byte * 0x0101010101010101ULL; }

static inline bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }
static inline const char *base_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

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

// Opens a file of /proc for a moment, also when the program has used up its descriptors. Returns as openat does.
long open_briefly(const char *path, int flags);
// Moves a descriptor of ours to where the program is unlikely to look, and closes it on exec.
typedef struct {
  int number;
  uint64_t device, inode; // the inode is 0 for no descriptor
} Descriptor;
Descriptor descriptor_hide(int number);
bool descriptor_intact(const Descriptor *descriptor); // false once the program has closed or replaced it

// The definition that the program would reach without ranksan. It calls the loader, so it is for start-up.
void *real_function(const char *name);

void debug_start(const char *switches);
// As debug_print, into `text`, cut to fit. Returns its length.
__attribute__((format(printf, 3, 4))) size_t format_text(char *text, size_t room, const char *format, ...);
_Noreturn void exit_now(int status);
