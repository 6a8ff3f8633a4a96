// variable.h: what a checked process asks about the program's variables, in a RECORD_VARIABLE, and the answers.
// The supervisor only reads DWARF. The process keeps each answer and does the checking itself, so it asks nothing
// twice.
#pragma once
#include "record/record.h"

typedef enum {
  ASK_MODULE,         // yes if the module of `code` has debug information
  ASK_FRAME,          // the variables that are in scope at `code`
  ASK_OUT_OF_SCOPE,   // the others in that function's frame, any of which may share its slot with one that is
  ASK_STATIC,         // yes if one variable holds the address `code`: that variable, with its size in the answer's type
  ASK_STATIC_QUICKLY, // likewise, but only by the linker's symbols where the debug information is huge
  ASK_POINTERS,       // the static variables in the module of `code` that may hold pointers
  ASK_TYPE,           // the type with the id `number`, and its members
  ASK_LIVENESS,       // `yes` is the Liveness at `code` of variable `number` of ASK_FRAME
  ASK_GIVES_TYPE,     // yes if that variable is a pointer whose block is used as no other type
  // `yes` is the FunctionKind of the function at `code`. Its ranges of code follow, the entry's first, and then the
  // variables of all its scopes that keep one place in memory.
  ASK_FUNCTION,
  // The linker's symbol that holds the address `code`, joined with all that overlap it, or else the gap between two:
  // one variable, with its size in the answer's type. `yes` is a StaticExtent.
  ASK_EXTENT,
  // Yes if the type `number` is an array or a descriptor, in the function at `code`. The answer's type has the element
  // as its target, and the element's size. Each variable is a dimension, fastest first, whose bounds are the lower and
  // the upper.
  ASK_DIMENSIONS,
  // Yes if the source of the statement at `code` can be read: its names, with the variables that they stand for. The
  // size of the answer's type is the column of its assignment, or 0.
  ASK_STATEMENT,
  ASK_LINKAGE_NAME, // of the function at `code`, in the answer's type
  // About the Fortran statement at `code`, if it is a call of `callee`:
  ASK_ARGUMENTS,    // yes, with the routine's name in the answer's type, whose size is the number of arguments
  ASK_STATUS,       // yes, with the variable, if its status is a scalar in the common block at the address `number`
  ASK_MAIN_PROGRAM, // what `code` is to a Fortran main program: `yes` is a MainProgramCode
  // `yes` has the AccessFacts of the load or store at `code`. The answer's type has the name of the variable that its
  // statement sets, and a hash of its line as the size.
  ASK_ACCESS,
  ASK_TOPICS
} VariableTopic;

typedef enum {
  ACCESS_HAS_SOURCE = 1,
  ACCESS_IS_ATOMIC = 2,   // or volatile, or at least its statement has such an access
  ACCESS_NEAR_ATOMIC = 4, // its function has an atomic read or write, whose line may be wrong
  ACCESS_SPINS = 8,       // in the condition of a loop that only waits
  ACCESS_IN_FORTRAN = 16,
  ACCESS_SETS_SCALAR = 32,
  ACCESS_SETS_SAVED_LOCAL = 64,
  ACCESS_ACCUMULATES = 128, // the new value depends on the old
  ACCESS_MAY_POLL = 256,    // in the condition of any while, or near MPI_Win_sync in a loop that does not count
  ACCESS_IS_RELAXED = 512,  // its unit has only OpenMP's atomics, with no memory order and no flush
  ACCESS_NEAR_SIMD = 1024,  // its function has a simd loop
} AccessFacts;

typedef enum { LANGUAGE_C, LANGUAGE_FORTRAN, LANGUAGE_OTHER } Language;

// GCC lets a temporary borrow the slot of a variable that is in scope but has not been used yet. Only the source tells.
typedef enum { LIVENESS_UNUSED, LIVENESS_LIVE, LIVENESS_NO_SOURCE } Liveness;

typedef enum { FUNCTION_UNDESCRIBED, FUNCTION_OPTIMISED, FUNCTION_UNOPTIMISED } FunctionKind;

typedef enum {
  EXTENT_UNKNOWN, // a section whose symbols may be walked as one table, or none at all
  EXTENT_GAP,
  EXTENT_SYMBOL,
} StaticExtent;

typedef enum {
  CODE_UNKNOWN, // the module is stripped
  CODE_ELSEWHERE,
  CODE_OF_LIBRARY,          // the language's run-time library, linked statically
  CODE_FOR_ALLOCATABLE,     // elsewhere, in a statement that names an allocatable variable and no pointer
  CODE_FOR_RESULT,          // elsewhere, in a function whose result may hold what it allocates
  CODE_OF_UNOPTIMISED_MAIN, // this and the rest lie in the main program's frame
  CODE_OF_MAIN,
  CODE_INLINED,           // of a routine that was inlined into the main program
  CODE_FOR_LOCAL_POINTER, // likewise, and what it allocates cannot reach a variable of the main program
} MainProgramCode;

typedef struct {
  uint32_t topic, number;
  uint32_t first; // a long list takes several answers: the index to start from
  CodeRef code, callee;
} VariableQuestion;

typedef enum {
  BASE_UNKNOWN, // in a register, in pieces or optimised away
  BASE_CFA,
  BASE_SP,
  BASE_BP,
  BASE_MODULE,   // the offset is an address in the module's file
  BASE_PARENT,   // a member: the start of what holds it
  BASE_ARGUMENT, // its first word is in a register, and equals the offset plus an argument of the call being made
  BASE_REGISTER, // the value, not its address, is the offset plus the register whose DWARF number is `argument`
  BASE_CONSTANT, // the value is the offset
  BASE_HOST_CFA, // an array's bound, in the frame of the function that begins at its dimension's `scope_start`
} LocationBase;

typedef struct {
  uint8_t base;
  uint8_t argument; // which one, from 0
  bool indirect;    // base + offset holds the address, not the thing itself
  bool has_field;   // before that: base + offset holds a pointer, as to a host's variables, and `field` is added to it
  int32_t field;
  int32_t bias; // added to the value of an array's bound; in a variable, that gives the number of elements
  int64_t offset;
} Location;

typedef uint32_t TypeId; // 0 is void, or unknown
enum { MAX_VARIABLE_NAME = 64, MAX_VARYING_BOUNDS = 3, MAX_RANK = 7 };

typedef enum {
  VARIABLE_DUMMY = 1,      // a Fortran dummy argument or pointee: one view of memory that something else owns
  VARIABLE_CODE = 2,       // no variable, but a range of a function's code
  VARIABLE_OPEN_ENDED = 4, // it may be larger than `size`, as a descriptor may
  VARIABLE_ARTIFICIAL = 8, // the compiler made it up
  VARIABLE_NESTED = 16,    // with VARIABLE_CODE: the function may reach all of its host's variables through one pointer
} VariableFlag;

typedef struct {
  char name[MAX_VARIABLE_NAME];
  Location at;
  TypeId type;
  uint32_t flags;
  int64_t size;                    // 0 if unknown
  uint64_t scope_start, scope_end; // for ASK_FUNCTION: it is in scope nowhere outside this code
  // A variable-length array takes `unit` bytes times each of its bounds. `unit` is 0 for any other variable.
  int64_t unit;
  Location bounds[MAX_VARYING_BOUNDS];
} Variable;

typedef enum {
  TYPE_OPAQUE, // may hold anything: a union, an array of bytes, a bit field, a type that DWARF does not describe
  TYPE_SIGNED,
  TYPE_UNSIGNED,
  TYPE_INTEGER, // whose sign says nothing: an enumeration, a character, a Fortran integer
  TYPE_LOGICAL,
  TYPE_REAL,
  TYPE_COMPLEX,
  TYPE_POINTER, // also a reference, and a Fortran descriptor, whose first word points to the elements
  TYPE_ARRAY,   // of any rank
  TYPE_STRUCT,
  TYPE_COMMON, // a Fortran common block
} TypeKind;

typedef struct {
  char name[MAX_VARIABLE_NAME];
  uint16_t kind, language;
  TypeId target; // of a pointer; the element of an array
  int64_t size;  // 0 if unknown
} TypeFacts;

typedef struct {
  uint32_t yes;
  uint32_t count, total; // how many variables follow, of how many in all
  TypeFacts type;
  Variable variables[];
} VariableAnswer;
