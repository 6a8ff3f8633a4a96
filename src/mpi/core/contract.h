// contract.h: what one MPI function does with each of its arguments. The generator makes these tables from the rows
// in src/mpi/contracts and the prototypes in mpi.h; docs/internals/contracts.md explains the rows.
#pragma once
#include "generated/names.h" // Name: ARG_buf, ARG_count...; FunctionId: ID_MPI_Send...
#include "mpi/core/library.h"
#include "mpi/core/roles.h"
#include "mpi/stubs/stub.h"

typedef struct Call Call;
typedef int64_t Word; // one integer or pointer argument
typedef Word Expression(Call *call);

enum { MAX_ARGUMENTS = 16, MAX_STEPS = 3 };

typedef enum {
#define X(name, ...) ROLE_##name,
  ROLES(X)
#undef X
} Role;

typedef struct {
  uint8_t role;     // a Role
  uint8_t kind;     // a HandleKind, for the roles of handles
  uint8_t position; // in the argument list, from 0
  uint8_t size;     // of the argument itself
  uint16_t element; // of what it points to
  uint16_t name;    // a Name
  uint16_t with[2]; // the Names of a buffer's count and datatype, or of the counts that go with displacements
  bool or_null, or_in_place;
  Expression *when; // NULL if the argument is always significant
  Expression *operands[2];
  const char *rule;         // for ROLE_VALID
  const char *fortran_kind; // of an integer that is wider than the default, or an array of them
} Parameter;

typedef enum {
  TRAIT_LARGE = 1,                       // the large-count (_c) form
  TRAIT_PERSISTENT = 2,                  // makes a persistent request
  TRAIT_COLLECTIVE = 4,                  // collective, but moves no data of the program's: see check_setup_call
  TRAIT_ANY_TIME = 8,                    // legal before MPI_Init and after MPI_Finalize
  TRAIT_ANY_THREAD = 16,                 // legal at every thread level
  TRAIT_NO_CODE = 32,                    // its result is no error code
  TRAIT_CONVERSION = 64 | TRAIT_NO_CODE, // turns a Fortran handle into a C one, or back
  TRAIT_STANDALONE = 128,                // its BY function needs no other rank, so it runs after close_modules too
  TRAIT_INNER = 256,                     // a NAMED row: its arguments are not those that the program wrote
  TRAIT_DUPLICATES = 512,                // MPI_Comm_dup and its kin
  TRAIT_RETURNS_ERRORS = 1024,           // no error handler is called, as in the tool interface
  TRAIT_PURE = 2048,                     // changes nothing, and gives the same for the same arguments
  TRAIT_NARROW = 4096,                   // from MPI 1: in Fortran its addresses are default integers
  TRAIT_ANY_TIME_IN_MPI_4 = LIBRARY_HAS_SESSIONS ? TRAIT_ANY_TIME : 0,
} Trait;

typedef struct {
  const char *name;
  FunctionId id, large_id; // large_id is that of the _c form, or `id` if there is none
  unsigned traits;
  int variant; // the row's VARIANT, for its own functions to read
  unsigned parameter_count;
  const Parameter *parameters;              // by position
  uint8_t checking_order[MAX_ARGUMENTS];    // their positions, by stage: handles, values, arrays, buffers
  Result (*entry)(Stub *, const Arrival *); // for an INLINED row: its own copy of run_call
  void (*checks[MAX_STEPS])(Call *);        // CHECK
  int (*perform)(Call *);                   // BY
  bool (*repeat)(Call *);                   // REPEAT
  void (*effects[MAX_STEPS])(Call *);       // AFTER
  uint8_t position_of[NAME_COUNT];          // 1 + the position; 0 for a name that it lacks
} Contract;

extern const Contract *const contracts[FUNCTION_COUNT]; // NULL for a function with no row
extern const char *const function_names[FUNCTION_COUNT];
extern const char *const argument_names[NAME_COUNT];
