// report.h: whose accesses are judged, and the findings that bad ones draw.
#pragma once
#include "runtime/base/thread.h"
#include "runtime/check/origins.h"
#include "runtime/modules/modules.h"

typedef enum {
  SCOPE_NOTHING,   // the MPI library, and the loader, whose own string routines read past the end
  SCOPE_ADDRESSES, // the MPI library under --mpi-internals; undefined values and owned buffers are its daily work
  SCOPE_ALL,
} CheckScope;
// The pages of code that this thread has asked about.
enum { REMEMBERED_PAGES = 32 };
typedef struct {
  uintptr_t page;
  uint32_t generation;
  ModuleRole role;
} RememberedPage;
extern THREAD_LOCAL RememberedPage remembered_pages[REMEMBERED_PAGES];

static inline RememberedPage *remembered_page(uintptr_t pc) {
  return &remembered_pages[pc / SMALLEST_PAGE % REMEMBERED_PAGES];
}
static inline bool is_remembered(uintptr_t pc) {
  return remembered_page(pc)->page == pc / SMALLEST_PAGE &&
         remembered_page(pc)->generation == (uint32_t)modules_generation;
}
// A quick way to SCOPE_ALL, which may fail to see it.
static inline bool is_known_as_programs(const Site *site) {
  ModuleRole role = remembered_page(site->pc)->role;
  return is_remembered(site->pc) && (role == MODULE_PROGRAM || role == MODULE_LIBC) && !library_is_running();
}

CheckScope scope_of(const Site *site);
// The loader keeps the arguments of a function on the stack while it binds it, and they must stay as undefined as
// they are. So its loads and stores there count as the program's.
CheckScope scope_of_instruction(const Site *site, uintptr_t address);

typedef struct {
  Range range;
  uintptr_t first_bad;
  bool writes;
  const char *routine; // NULL for an instruction
} BadAccess;
// The access that this instruction is about to make has drawn a finding, so a red zone need draw no second one.
void note_access_reported(uintptr_t pc, uintptr_t address);
// `flags` are FindingFlag bits.
void report_access(BadAccess access, StackId stack, unsigned flags, const Site *site);
void report_overread(OriginId origin, const Site *site);
