// api.h: all that the runtime exports to an MPI layer. Any thread may call.
// At --level=calls nothing is undefined and no access is seen, but every function here still works.
#pragma once
#include "base/lock.h"
#include "record/record.h"

#pragma GCC visibility push(default)

// ---- The process ----

const Settings *rs_settings(void);
void rs_set_rank(int rank, int ranks, uint64_t job);
void rs_incomplete(const char *why);     // the report will not look clean
_Noreturn void rs_fail(const char *why); // ranksan cannot do its job: status 125
#define UNSEEN_MPI_CALLS \
  "the program's MPI calls went past ranksan, so none was checked; look them up with RTLD_DEFAULT, and not in the " \
  "library's handle"
void rs_end_job(EndReason reason, int status); // returns once the report is written; the caller then aborts
// Sends a record and waits for its answer. Returns the answer's size, or 0 if there is none.
size_t rs_ask(RecordType type, const void *question, size_t size, void *answer, size_t room);
// Runs when the process exits, before the leak scan.
void rs_at_exit(void (*hook)(void));
// Runs when a thread dies of a signal inside an MPI call, before that is reported.
void rs_at_library_crash(void (*hook)(void));
// The live threads that the MPI library did not start. Returns their number, which may exceed `room`.
// One that has not run yet has the id 0.
size_t rs_program_threads(int *tids, size_t room);
bool rs_program_handles(int signal); // the program, not the MPI library, has set a handler

// ---- Stacks ----

typedef uint32_t StackId; // equal stacks have equal ids; 0 is the empty stack

StackId rs_stack_at(const Site *site); // without ranksan's own frames
size_t rs_stack_frames(StackId stack, const CodeRef **frames);
StackId rs_stack_intern(const CodeRef *frames, size_t count); // for frames that came from another rank

typedef struct {
  CodeRef code;
  uintptr_t sp, bp, cfa;
  uintptr_t return_slot; // where it keeps its return address; 0 if that is in a register
} Frame;
size_t rs_frames_at(const Site *site, Frame *frames, size_t room); // likewise, innermost first
ModuleRole rs_role_of(CodeRef code);
bool rs_load_bias_of(CodeRef code, uintptr_t *bias);            // false for code that is in no module
CodeRef rs_script_function(const char *name, const char *file); // add a line's number to it

// ---- Findings ----

typedef struct {
  Label label; // LABEL_NONE ends the list
  StackId stack;
  bool remote; // the stack is that of `rank`
  int rank;
  int64_t number;
  const char *text;
  Place place;
} Related;

typedef struct {
  Fault fault;
  unsigned flags; // FindingFlag bits
  StackId stack;
  uint64_t count; // 0 counts as 1
  int64_t numbers[FINDING_NUMBERS];
  const char *texts[FINDING_TEXTS];
  Place place;
  Related related[FINDING_RELATED];
  Site site; // where the thread stands, if its stack is `stack`: the variables there are added. rs_locate sets it.
  const WaitRun *waits;
  uint32_t wait_count; // at most FINDING_WAITS
} Finding;

// Returns once the finding is safe. The same fault with the same stack and texts is only counted after the first.
void rs_raise(const Finding *finding);
void rs_relate(Finding *finding, Related related); // appends
// Fills in finding->place, and relates its history: allocated, freed, or the call that made a window.
void rs_locate(Finding *finding, uintptr_t address, const Site *site);
bool rs_frame_holding(uintptr_t address, const Site *site, Frame *frame); // on the thread's own stack
Place rs_place_of(uintptr_t address, const Site *site);
// A finding reports an overrun of the block at or near `address`, so damage to its red zones draws no second one.
void rs_expect_overrun(uintptr_t address);

// ---- The boundary with the MPI library ----

// Between these two, what the thread allocates, loads and starts belongs to the library. `call` names the MPI function.
// Returns false, and needs no leave, when the library itself is the caller. Now and then it also frees unused shadow.
bool rs_library_enter(const char *call, const Site *site);
// Likewise, and fills in `site` from the caller's registers. Translated code calls through a trampoline, which is
// skipped.
bool rs_library_enter_from(const char *call, Site *site, uintptr_t pc, uintptr_t sp, uintptr_t bp);
void rs_library_leave(void);
// Names the module at `address`, and what it was loaded with, as the MPI library.
void rs_library_claim(const void *address);
// As dlsym, but it gives the MPI library's own function where the program would be given ranksan's, or else NULL.
void *rs_library_symbol(void *handle, const char *name);
// Makes weak references null again if they lead to an MPI function that only ranksan defines.
void rs_withdraw_absent_functions(void);

// Returns a function that native code can call in place of `function`, with up to 16 integer arguments.
// A callback runs checked and outside the library; a reduction may also touch buffers that operations own.
// ENTRY_LIBRARY runs a function of the library itself checked, for --mpi-internals. Equal arguments give equal results.
typedef enum { ENTRY_CALLBACK, ENTRY_REDUCTION, ENTRY_LIBRARY } EntryKind;
void *rs_checked_entry(void *function, EntryKind kind);

// ---- Loops that poll. All but the last are about the calling thread, at the end of an MPI call. ----

// A trace follows the program from one MPI call to the next, one instruction at a time, and for at most that many.
bool rs_loop_trace_begin(size_t instructions); // false at --level=calls
void rs_loop_trace_resume(void);               // after each call, to go on to the next
void rs_loop_trace_end(void);

typedef struct LoopTrace LoopTrace;
typedef struct {
  // LOOP_REPEATS: the program is back at the trace's first test with the same registers and memory, and took no input.
  enum { LOOP_UNPROVABLE, LOOP_UNDECIDED, LOOP_REPEATS } state;
  bool sleeps;
  const LoopTrace *trace;
} LoopVerdict;
LoopVerdict rs_loop_trace_call(bool is_test);
bool rs_loop_memory_has_changed(const LoopTrace *loop); // any that the loop touches

// ---- Addressable and defined memory ----

typedef uint32_t OriginId; // where an undefined value came from; 0 is unknown

// False when any byte is forbidden, undefined, owned or watched, or cannot be an address. It does not see unmapped
// pages.
bool rs_is_plain(Range range);
// How many leading bytes are mapped, and lie in no red zone, freed block or dead frame.
size_t rs_addressable_prefix(Range range, bool for_writing, const Site *site);
size_t rs_defined_prefix(Range range);
// Likewise for memory that a call is about to read. First it defines what was written from outside the checked code.
size_t rs_defined_input_prefix(Range range, const Site *site);
void rs_mark_defined(Range range); // leaves forbidden bytes and marks as they are
// One byte of `bits` for each byte of memory, 1 for undefined. Reading returns the first undefined byte's origin.
OriginId rs_read_undefined(Range range, uint8_t *bits, const Site *site);
void rs_write_undefined(Range range, const uint8_t *bits, OriginId origin); // NULL bits: wholly undefined

// Whether the low `size` bytes of the current MPI call's integer argument number `index` hold an undefined bit.
bool rs_argument_undefined(unsigned index, size_t size, OriginId *origin);
bool rs_any_argument_undefined(unsigned count); // of the first `count`; true also if only their padding is

// An origin as it travels between ranks.
enum { ORIGIN_FRAMES = 8 };
typedef struct {
  uint32_t kind, frames;
  int32_t rank;
  int64_t detail;
  CodeRef code[ORIGIN_FRAMES];
} PortableOrigin;
void rs_origin_export(OriginId origin, PortableOrigin *portable);
OriginId rs_origin_import(const PortableOrigin *portable);
void rs_relate_origin(Finding *finding, OriginId origin);

// ---- Memory that operations own, and windows ----

typedef enum {
  MARK_SENDING = 0x08,      // a store calls the hook
  MARK_RECEIVING = 0x10,    // a load or a store does
  MARK_WATCH_LOADS = 0x20,  // a load does
  MARK_WATCH_STORES = 0x40, // a store does
} Mark;
void rs_mark(Range range, unsigned marks);
void rs_unmark(Range range, unsigned marks);
// Marks vanish without a word when their stack frame dies, which is how an owner can tell.
size_t rs_unmarked_prefix(Range range, unsigned marks);

typedef enum { TOUCH_LOAD, TOUCH_STORE, TOUCH_FREE } Touch;
// Called before the program touches marked bytes, with the marks that apply; for TOUCH_FREE, with the whole block and
// all marks that it holds. It may interrupt any instruction, so it must call nothing in libc that locks, and must be
// built with -mgeneral-regs-only unless it does its work through rs_with_vectors_saved.
typedef void TouchHook(Range range, Touch touch, unsigned marks, const Site *site);
void rs_on_touch(unsigned marks, TouchHook *hook);
void rs_with_vectors_saved(void (*work)(void *), void *argument);

// Memory that an MPI call made, so that findings can name the call. It starts with no marks and defined.
void rs_window_made(Range range, StackId made, const char *call);
void rs_window_gone(Range range);

// ---- Data races between threads ----

extern bool threads_overlap SHARED(threads_overlap); // several are running, and their accesses are tested
void rs_buffer_touched(Range range, bool writes);    // by the current MPI call, on behalf of the calling thread
// A message may order two threads, even by way of another rank. So calls that communicate release and acquire one
// clock.
void rs_communication_begins(void);
void rs_communication_ends(void);
// Whether the instruction at `pc` may be an atomic, volatile or polling load or store, or else is part of a lock.
// `size` is that of the touch, which may be a string routine's. It needs the vector state saved.
typedef enum { SYNCHRONISES_NOT, SYNCHRONISES_PERHAPS, SYNCHRONISES_BOTH_WAYS } Synchronising;
Synchronising rs_synchronising_of(uintptr_t pc, size_t size);
// The latest of some calls that threads must make in a known order. Zeroed, there has been none.
typedef struct {
  uint64_t stamp;
  StackId stack;
} LatestCall;
// Makes the current call the latest. Returns the stack of the one before if nothing orders the two; else 0.
StackId rs_follow_call(LatestCall *latest);

// ---- The heap ----

void *rs_mpi_alloc(size_t size, size_t alignment, const Site *site); // the program's block, for MPI_Alloc_mem
void rs_mpi_free(void *block, const Site *site);
// MPI has ended with nothing pending, so the library's pointers to the buffers of earlier calls hide no leak.
void rs_library_let_go(void);
void rs_retain(uintptr_t address); // the library is meant to keep this pointer, so it counts even then

#pragma GCC visibility pop
