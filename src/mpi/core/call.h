// call.h: one MPI call of the program, from its checks to its results. It lives on the calling thread's stack.
//
// A call goes through: the life cycle, each argument's role, the row's CHECK functions, its BY function (or else
// call_real), then on success its outputs, new and freed handles, and the row's AFTER functions.
// A rejected call skips what is left of the checks, and BY: it goes straight to the library.
#pragma once
#include "mpi/core/contract.h"
#include "mpi/core/counters.h"
#include "mpi/core/world.h"

typedef struct Handle Handle;
typedef struct Datatype Datatype;

// The memory that an address, a count and a datatype describe.
typedef struct Buffer {
  uintptr_t address;
  int64_t count;
  Datatype *type; // borrowed: hold it to keep the buffer past the call. May be NULL when count is 0.
  Name name;      // the argument, for findings
  uint8_t absent; // the bits that rs_inspect did not find when the call checked it, so that they need no second scan
} Buffer;

struct Call {
  const Contract *contract;
  Site site;
  Word args[MAX_ARGUMENTS];       // by position; integers are sign-extended, whatever their width
  Handle *handles[MAX_ARGUMENTS]; // by position: the record of each significant handle argument, else NULL
  uint32_t insignificant;         // by position, a bit for each argument whose IF was false
  uint8_t absent[MAX_ARGUMENTS];  // by position: Buffer.absent, and likewise for a single output
  Buffer checked; // the last buffer argument, as its check left it; its name is NAME_COUNT if there is none
  Handle *scope;  // its first communicator, window, file, group or session; NULL if none
  StackId stack;  // 0 until call_stack
  bool reported;  // an error was raised, so a failure in the library is not a second finding
  bool rejected;
  bool altered;          // by set_arg
  bool has_bad_argument; // an argument was undefined, so its being invalid too is not a second finding
  int fatal_error;       // what the library handed to MPI_ERRORS_ARE_FATAL; the job ends when BY returns
  Word result;           // for AFTER
  Call *outer;           // the call whose callback made this one
};

Call *call_current(void); // the thread's innermost call, or NULL
StackId call_find_stack(Call *call);
INLINE StackId call_stack(Call *call) { return LIKELY(call->stack) ? call->stack : call_find_stack(call); }
static inline const char *call_name(const Call *call) { return call->contract->name; }
static inline bool call_is(const Call *call, Trait trait) { return (call->contract->traits & trait) == trait; }

// ---- Arguments, by the names that the row gives them. Asking for one that the row lacks is a bug. ----

static inline bool has_arg(const Call *call, Name name) { return call->contract->position_of[name] != 0; }
static inline unsigned arg_position(const Call *call, Name name) {
  CHECK(has_arg(call, name));
  return call->contract->position_of[name] - 1U;
}
static inline const Parameter *parameter_of(const Call *call, Name name) {
  return &call->contract->parameters[arg_position(call, name)];
}
static inline Word arg(const Call *call, Name name) { return call->args[arg_position(call, name)]; }
static inline void *arg_pointer(const Call *call, Name name) { return (void *)arg(call, name); }
#define ARG_AS(type, call, name) ((type)arg(call, name)) // ARG_AS(MPI_Comm, call, ARG_comm)
// Changes what call_real passes on. Outputs are marked where the program's own arguments point.
static inline void set_arg(Call *call, Name name, Word value) {
  call->args[arg_position(call, name)] = value;
  call->altered = true;
  call->checked.name = NAME_COUNT;
}
static inline bool arg_significant(const Call *call, Name name) {
  return !(call->insignificant >> arg_position(call, name) & 1);
}
// NULL for a null or insignificant handle. For a NEW handle, it is there in AFTER.
static inline Handle *arg_handle(const Call *call, Name name) { return call->handles[arg_position(call, name)]; }
// An element of an array of int, MPI_Count, MPI_Aint or handles, whichever this form of the function takes.
static inline Word arg_element(const Call *call, Name name, size_t index) {
  const void *array = arg_pointer(call, name);
  return parameter_of(call, name)->element == sizeof(int) ? ((const int *)array)[index] : ((const Word *)array)[index];
}

// For MANUAL pointers. Each raises its finding; false means that the call was rejected.
bool call_check_input(Call *call, Name name, Range range); // readable and defined
// Likewise, but an element may be undefined where the array `counts` has a zero.
void call_check_displacements(Call *call, Name name, Range range, Name counts);
bool call_check_output(Call *call, Name name, Range range);       // writable
unsigned call_inspect_output(Call *call, Name name, Range range); // likewise; returns what rs_inspect found
bool call_check_string(Call *call, Name name, const char *text);

// ---- The real library ----

extern void *real_functions[FUNCTION_COUNT];
// REAL(MPI_Comm_rank)(comm, &rank) calls the library's PMPI_Comm_rank.
#define REAL(function) ((__typeof__(&P##function))real_functions[ID_##function])
// Likewise for a function that begins with a buffer, in its _c form if `call` is one. Pass counts as Words.
#define REAL_LIKE(call, function) ((int (*)(const void *, ...))real_like(call, ID_##function))
static inline void *real_like(const Call *call, FunctionId id) {
  return real_functions[call_is(call, TRAIT_LARGE) ? contracts[id]->large_id : id];
}
int call_real(Call *call); // the function that the program called, with call->args

// ---- Findings. Each fills in the stack and texts[0], the function's name, unless they are set. ----

void call_raise(Call *call, Finding *finding); // the call goes on
// For a call that cannot be carried out. Under MPI_ERRORS_ARE_FATAL the job ends here; under any other handler the
// finding is a warning and call->rejected is set. A BY function then returns call_real(call).
void call_raise_recoverable(Call *call, Finding *finding);
// Likewise for what a library cannot be relied on to notice, such as a stray pointer: always an error.
void call_raise_fatal(Call *call, Finding *finding);
#define RAISE(call, id, ...) call_raise(call, &(Finding){.fault = FAULT_##id, __VA_ARGS__})
#define RAISE_RECOVERABLE(call, id, ...) call_raise_recoverable(call, &(Finding){.fault = FAULT_##id, __VA_ARGS__})

bool errors_are_fatal(const Handle *scope); // NULL: for calls that have no communicator, window or file
// For a call that a reported fault may hang: ends the job if the library has not returned after that long.
int call_real_within(Call *call, uint32_t seconds);
_Noreturn void job_end(void); // after a finding with FINDING_ENDS_JOB: writes the report and aborts
