// nans.h: the NaNs that the program's arithmetic made, as an MPI layer sees them. docs/internals/nans.md explains.
#pragma once
#include "runtime/api/api.h"

#pragma GCC visibility push(default)

// Names one NaN, and says in which form it is held. It goes with the four bytes that tell a NaN from a number.
typedef uint32_t NanTag;
enum { NAN_TAG_BYTES = 4 };

extern bool rs_nans_exist;      // this process has made or received one; nothing below finds any before
extern bool rs_nans_unfollowed; // some of them have no tag any more

// The next tag in `rest` that is still followed, or 0. `rest` is advanced to just past its bytes.
NanTag rs_nan_next_followed(Range *rest);
void rs_nan_put_tag(uintptr_t last_byte, NanTag tag);
void rs_nans_lose(Range range); // copies of its NaNs go where no tag can lie

// Suspects are the origins that have NaNs with no tag. They are numbered from 0, and stay.
uint32_t rs_nan_suspect_count(void);
NanTag rs_nan_of_suspect(uint32_t number); // stands for any of those NaNs

// `element` is the size of the real numbers in a range, or 0 if its type is not known.
// The oldest NaN that has not been reported, or else one that is told by its bits; 0 if there is none.
NanTag rs_nan_in(Range range, size_t element);
NanTag rs_nan_unfollowed_in(Range range, size_t element);
// Findings elsewhere explain the NaNs that have no tag, from now on.
void rs_nans_explained(void);

typedef enum { SINK_TEXT, SINK_FILE, SINK_REDUCTION, SINK_INTEGER } NanSink;
void rs_nan_reaches(NanTag tag, NanSink sink, const char *routine, const Site *site); // takes 0 too

// The operation that made a NaN.
enum { NAN_OPERANDS = 3, NAN_FRAMES = 16 };
typedef struct {
  char text[32]; // a '#' stands for the next operand
  uint64_t operand_bytes, operands[NAN_OPERANDS];
} Calculation;

// A NaN as it travels between ranks.
typedef struct {
  int32_t rank;
  uint32_t form, flags, frames;
  uint64_t spread;
  Calculation calculation;
  CodeRef code[NAN_FRAMES];
} PortableNan;
void rs_nan_export(NanTag tag, size_t copies, PortableNan *portable);
NanTag rs_nan_import(const PortableNan *portable, size_t copies); // 0 if its copies are not to be followed

#pragma GCC visibility pop
