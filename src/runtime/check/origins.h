// origins.h: where undefined values came from. Any thread may call, from any instruction.
#pragma once
#include "runtime/shadow/shadow.h"

// An OriginId is a kind, above a number.
enum { ORIGIN_NUMBER_BITS = 28 };
typedef enum {
  ORIGIN_UNKNOWN,
  ORIGIN_HEAP,         // the number is the stack that allocated the block
  ORIGIN_REQUEST,      // or that made the request
  ORIGIN_OTHER_THREAD, // a local variable there
  ORIGIN_OVERREAD,     // the number counts overreads
  ORIGIN_VARIABLE,     // the number is in `variables`: code in the function, and the offset from its CFA
  ORIGIN_REMOTE,       // the number is in `remotes`: a PortableOrigin
} OriginKind;

void origins_start(void);
OriginId origin_at(uintptr_t address, const Site *site); // of a byte that has an undefined bit
StackId allocation_of(OriginId origin);                  // 0 unless it is a heap block of this process
bool origin_is_other_stack(OriginId origin);

// A load that went past the end of a block, and is a fault only if the program uses what it got there.
typedef struct {
  StackId stack;
  Range range;
  uintptr_t first_bad, pc;
} Overread;
OriginId origin_of_overread(Overread overread);
bool origin_is_overread(OriginId origin);
bool overread_of(OriginId origin, Overread *overread); // false if it is too long ago
