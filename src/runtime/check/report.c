#include "runtime/check/report.h"
#include "runtime/base/thread.h"
#include "runtime/check/buffered_output.h"
#include "runtime/check/check.h"
#include "runtime/check/outside.h"
#include "runtime/check/places.h"
#include "runtime/findings/findings.h"
#include "runtime/heap/heap.h"
#include "runtime/modules/modules.h"
#include "runtime/regions/device_blocks.h"
#include "runtime/shadow/states.h"

enum { BINDER_FRAME_BYTES = 4096, LIBRARY_USES = 13 };

THREAD_LOCAL RememberedPage remembered_pages[REMEMBERED_PAGES];

static ModuleRole role_at(uintptr_t pc) {
  if (UNLIKELY(!is_remembered(pc))) {
    const Module *module = module_at(pc);
    *remembered_page(pc) =
        (RememberedPage){pc / SMALLEST_PAGE, (uint32_t)modules_generation, module ? module->role : MODULE_PROGRAM};
  }
  return remembered_page(pc)->role;
}

CheckScope scope_of(const Site *site) {
  ModuleRole role = role_at(site->pc);
  if (role == MODULE_LOADER) return SCOPE_NOTHING;
  if (LIKELY(role != MODULE_MPI && !library_is_running())) return SCOPE_ALL;
  return rs_settings()->mpi_internals ? SCOPE_ADDRESSES : SCOPE_NOTHING;
}

CheckScope scope_of_instruction(const Site *site, uintptr_t address) {
  CheckScope scope = scope_of(site);
  bool binding = scope == SCOPE_NOTHING && address - site->sp + 8 < BINDER_FRAME_BYTES &&
                 range_holds(this_thread.stack, address) && !library_is_running() && role_at(site->pc) == MODULE_LOADER;
  return binding ? SCOPE_ALL : scope;
}

// The library's constructors run before any MPI call, and what libc does for them is theirs too.
static bool is_library_stack(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames), first = 0;
  while (first < count && rs_role_of(frames[first]) == MODULE_LIBC) first++;
  return library_is_running() || (first < count && rs_role_of(frames[first]) == MODULE_MPI);
}

// ---- Addresses ----

typedef struct {
  Fault read, write;
} FaultPair;

static FaultPair faults_at(uintptr_t address, bool writes, const Site *site) {
  HeapBlock block;
  if (address < NULL_REACH) return (FaultPair){FAULT_READ_NULL, FAULT_WRITE_NULL};
  DeviceBlock device;
  if (device_block_at(address, &device) && device.kind == PLACE_DEVICE)
    return (FaultPair){FAULT_READ_DEVICE_MEMORY, FAULT_WRITE_DEVICE_MEMORY};
  bool in_heap = heap_block_near(address, &block);
  if (in_heap && !block.live) return (FaultPair){FAULT_READ_FREED, FAULT_WRITE_FREED};
  if (in_heap && address < block.range.start) return (FaultPair){FAULT_READ_BEFORE_BLOCK, FAULT_WRITE_BEFORE_BLOCK};
  if (in_heap && address >= range_end(block.range)) return (FaultPair){FAULT_READ_PAST_BLOCK, FAULT_WRITE_PAST_BLOCK};
  if (is_dead_stack(address, site)) return (FaultPair){FAULT_READ_DEAD_STACK, FAULT_WRITE_DEAD_STACK};
  bool allowed = shadow_covers((Range){address, 1}) && state_at(address) != BYTE_FORBIDDEN;
  if (writes && allowed && page_is_readable(address)) return (FaultPair){FAULT_INVALID_READ, FAULT_WRITE_READ_ONLY};
  return (FaultPair){FAULT_INVALID_READ, FAULT_INVALID_WRITE};
}

static THREAD_LOCAL struct { uintptr_t pc, address; } reported;

void note_access_reported(uintptr_t pc, uintptr_t address) {
  reported.pc = pc;
  reported.address = address;
}

void report_access(BadAccess access, StackId stack, unsigned flags, const Site *site) {
  if (site->pc == reported.pc && access.range.start == reported.address && !flags) {
    reported.pc = 0;
    rs_expect_overrun(access.first_bad);
    return;
  }
  FaultPair faults = faults_at(access.first_bad, access.writes, site);
  Fault fault = access.writes ? faults.write : faults.read;
  const char *actor = access.routine ? access.routine : "the program";
  const char *relation = access.first_bad == access.range.start ? "at" : "that reach";
  if (finding_repeated(fault, stack, actor, relation)) return;
  if (is_library_stack(stack)) {
    if (!rs_settings()->mpi_internals && !(flags & FINDING_ENDS_JOB)) return;
    flags |= FINDING_IN_LIBRARY;
    if (!access.routine) actor = "the MPI library";
  }
  Finding finding = {.fault = fault,
                     .flags = flags,
                     .stack = stack,
                     .numbers = {(int64_t)access.range.size, (int64_t)(access.first_bad - access.range.start)},
                     .texts = {actor, relation}};
  rs_locate(&finding, access.first_bad, site);
  rs_expect_overrun(access.first_bad);
  rs_raise(&finding);
}

void report_overread(OriginId origin, const Site *site) {
  Overread overread;
  if (overread_of(origin, &overread))
    report_access((BadAccess){overread.range, overread.first_bad, false, NULL}, overread.stack, 0, site);
  else rs_raise(&(Finding){.fault = FAULT_OVERREAD_USED, .stack = rs_stack_at(site)});
}

// ---- Undefined values ----

// A library routine such as printf goes on with an undefined value: it branches on it, indexes by it, and leaves
// undefined digits in a buffer that it writes later. All that is one fault, of the program's call.
typedef struct {
  OriginId origin;
  Fault fault;
  CodeRef call;
} LibraryUse;
static THREAD_LOCAL LibraryUse library_uses[LIBRARY_USES];

// The program's call into the library where the stack ends; 0 if it ends in the program itself.
static CodeRef call_into_library(StackId stack) {
  const CodeRef *frames;
  size_t count = rs_stack_frames(stack, &frames), first = 0;
  while (first < count && code_module(frames[first]) == code_module(frames[0])) first++;
  return first < count && rs_role_of(frames[first]) == MODULE_PROGRAM ? frames[first] : 0;
}

static bool repeats_use_in_library(OriginId origin, Fault fault, StackId stack) {
  LibraryUse *last = &library_uses[origin % LIBRARY_USES];
  CodeRef call = call_into_library(stack);
  if (call && last->origin == origin && last->call == call) return last->fault != fault;
  if (call) *last = (LibraryUse){origin, fault, call};
  return false;
}

static bool follows_from_use_in_library(OriginId origin, const Site *site) {
  return origin && library_uses[origin % LIBRARY_USES].origin == origin && role_at(site->pc) == MODULE_LIBC;
}

static bool is_in_library(uintptr_t pc, LibraryKind kind) {
  const Module *module = module_at(pc);
  return module && module->kind == kind;
}

// Where the stack leaves a library of that kind, or has had a few frames in it.
static uintptr_t caller_beyond(LibraryKind kind, const Site *site) {
  enum { MOST_FRAMES = 4 };
  Walk walk = walk_from(site, NULL);
  Frame frame;
  for (int depth = 0; depth < MOST_FRAMES && is_in_library(walk.site.pc, kind) && walk_next(&walk, &frame);) depth++;
  return walk.site.pc;
}

// For a conditional loop, compilers pass these functions all lanes and keep only some. Their branches and tables only
// choose how each lane is computed, so an undefined lane gives an undefined result, to be judged where it is used.
static bool is_in_vector_function(const Site *site) {
  return is_in_library(caller_beyond(LIBRARY_MATH, site), LIBRARY_VECTOR_MATH); // a hard lane is handed to libm
}

// A language such as Go keeps its own stacks, and looks at their dead slots too when it moves or scans them. Unlike the
// code of C, C++ and Fortran compilers, its code has no unwinding tables.
static bool is_managing_stacks(OriginId origin, const Site *site) {
  return origin_is_other_stack(origin) && !function_around(site->pc).size;
}

// A conservative collector tests every word, and is right whichever way an unwritten one falls. It may ask its
// virtual machine about the word. An executable that has a collector inside holds the user's code too.
static bool is_in_collector(const Site *site) {
  uintptr_t pc = caller_beyond(LIBRARY_VIRTUAL_MACHINE, site);
  return is_in_library(pc, LIBRARY_COLLECTOR) && module_at(pc)->load_bias != loader_state->r_map->l_addr;
}

static void report_undefined(Finding *finding, OriginId origin, const Site *site) {
  if (is_library_stack(finding->stack) || outside_wrote_origin(origin, site)) return;
  rs_relate_origin(finding, origin);
  finding->site = *site;
  rs_raise(finding);
}

void check_report_use(Use use, OriginId origin, const char *routine, const char *argument, const Site *site) {
  static const Fault faults[] = {[USE_BRANCH] = FAULT_UNDEFINED_BRANCH,
                                 [USE_ADDRESS] = FAULT_UNDEFINED_ADDRESS,
                                 [USE_JUMP_TARGET] = FAULT_UNDEFINED_JUMP,
                                 [USE_ARGUMENT] = FAULT_UNDEFINED_ARGUMENT};
  if (scope_of(site) != SCOPE_ALL || is_in_vector_function(site)) return;
  if (origin_is_overread(origin)) {
    report_overread(origin, site);
    return;
  }
  if (!rs_settings()->undefined_values || is_managing_stacks(origin, site) || is_in_collector(site)) return;
  StackId stack = rs_stack_at(site);
  if (repeats_use_in_library(origin, faults[use], stack) || finding_repeated(faults[use], stack, routine, argument))
    return;
  report_undefined(&(Finding){.fault = faults[use], .stack = stack, .texts = {routine, argument}}, origin, site);
}

bool check_defined(Range range, const char *routine, const char *argument, const Site *site) {
  size_t defined = rs_defined_input_prefix(range, site);
  if (LIKELY(defined == range.size) || scope_of(site) != SCOPE_ALL) return true;
  StackId stack = rs_stack_at(site);
  uintptr_t first = range.start + defined;
  OriginId origin = origin_at(first, site);
  StackId copier = buffered_output_copier(first);
  if (origin_is_overread(origin)) report_overread(origin, site);
  // Dead stack is fresh as well, and has drawn its finding as a bad read.
  else if (!is_dead_stack(first, site) && !follows_from_use_in_library(origin, site) &&
           !finding_repeated(FAULT_UNDEFINED_MEMORY, stack, routine, argument))
    report_undefined(&(Finding){.fault = FAULT_UNDEFINED_MEMORY,
                                .stack = stack,
                                .numbers = {(int64_t)range.size, (int64_t)defined},
                                .texts = {routine, argument},
                                .place = rs_place_of(first, site),
                                .related = {{copier ? LABEL_BUFFERED_BY : LABEL_NONE, copier}}},
                     origin, site);
  rs_mark_defined(range);
  return false;
}
