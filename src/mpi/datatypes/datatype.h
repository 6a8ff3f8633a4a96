// datatype.h: a datatype as a tree, which gives its bytes and its signature without flattening large counts.
// A tree never changes once built, so any thread may read it.
#pragma once
#include "mpi/core/library.h"
#include "runtime/api/runs.h"

typedef enum {
  CLASS_SIGNED, // the C integers
  CLASS_UNSIGNED,
  CLASS_FORTRAN_INTEGER,
  CLASS_ADDRESS, // MPI_AINT, MPI_OFFSET, MPI_COUNT
  CLASS_REAL,
  CLASS_COMPLEX,
  CLASS_LOGICAL,
  CLASS_CHARACTER,
  CLASS_BYTE,
  CLASS_PACKED,
  CLASS_UNKNOWN, // a predefined type that ranksan has no row for
} BasicClass;

typedef struct Datatype Datatype;

// `count` copies of `type`, one extent apart, from `offset` bytes on.
typedef struct {
  int64_t offset, count;
  Datatype *type;
} Member;

// A basic type has no members. Any other is its members, `repeats` times over, `stride` bytes apart.
struct Datatype {
  const char *name;             // of a predefined type, else NULL
  int64_t size;                 // bytes of data
  int64_t lower, extent;        // as MPI_Type_get_extent
  int64_t data_start, data_end; // the true bounds
  bool dense;                   // the data is one run, in order
  const Datatype *uniform;      // the basic type of all its elements (itself if basic); NULL if they differ
  bool scattered;               // built with byte displacements, which may lead from one allocation to another
  int64_t repeats, stride;
  size_t member_count;
  Member *members;
  // Basic types only.
  BasicClass basic_class;
  uint16_t basic_id; // from 1, the same on every rank
  bool is_x87;       // of each 16 bytes, the last 6 are padding
  // Private to src/mpi/datatypes.
  uint64_t hash, hash_shift;
  unsigned signature_flags;
  int references;
  struct FlatType *flat;
  int64_t disjoint_count; // so many of it are known not to overlap each other
};

void datatypes_start(void);                        // records the predefined types, once the library works
Datatype *datatype_decode(MPI_Datatype handle);    // a new reference, from what the library says of the type
int64_t datatype_ingredients(MPI_Datatype handle); // how many types its constructor took
int datatype_combiner(MPI_Datatype handle);
bool datatype_is_predefined(MPI_Datatype handle);
Datatype *datatype_of(MPI_Datatype handle); // borrowed; NULL unless the handle is live and committed
Datatype *datatype_hold(Datatype *type);    // takes NULL too
void datatype_drop(Datatype *type);         // likewise
const Datatype *datatype_basic(unsigned basic_id);

// Visitors come in the order of the type map, and return false to stop, which the walk then returns.
// Adjacent runs are merged.
typedef bool RunVisitor(Range run, void *context);
bool datatype_each_run(const Datatype *type, int64_t count, uintptr_t base, RunVisitor *visit, void *context);
// `count` adjacent elements of one basic type.
typedef bool ElementVisitor(uintptr_t address, const Datatype *basic, int64_t count, void *context);
bool datatype_each_element(const Datatype *type, int64_t count, uintptr_t base, ElementVisitor *visit, void *context);

// The same bytes as strided runs, in any order. `room` may become their list. False if there are too many to list.
bool datatype_runs(Datatype *type, int64_t count, uintptr_t base, Runs *runs, StridedRun *room);

Range datatype_span(const Datatype *type, int64_t count, uintptr_t base); // from the lowest byte to the highest
bool datatype_overlaps_itself(Datatype *type, int64_t count);
bool datatypes_overlap(const Datatype *a, int64_t a_count, uintptr_t a_base, const Datatype *b, int64_t b_count,
                       uintptr_t b_base);
static inline bool datatype_is_one_run(const Datatype *type, int64_t count) {
  return type->dense && (count <= 1 || type->extent == type->size);
}
// The size of `count` > 0 copies, if they are one run from their address on, as an array of a basic type is. Else 0.
INLINE size_t contiguous_bytes(const Datatype *type, int64_t count) {
  int64_t bytes;
  return type->dense && !type->data_start && type->extent == type->size &&
                 !__builtin_mul_overflow(count, type->size, &bytes)
             ? (size_t)bytes
             : 0;
}
