// roots.h: writes each address of a function as roots plus a number. A root is a value that may be a pointer and that
// was not made by adding: an incoming register, a loaded word, a call's result, the address of a variable, or the
// merge of different ones. Roots are followed through registers, and through slots whose address is never taken.
#pragma once
#include "runtime/arch/x86_64/bounds/graph.h"

typedef enum {
  ROOT_RESULT = 1, // of its instruction
  ROOT_MERGE,      // at the start of the block that its instruction leads; likewise a register at the function's entry
  ROOT_ADDRESS,    // of a variable: it is the same throughout a call
} RootKind;
typedef uint32_t Root; // 0 for none
enum { PLACE_BITS = 9, MAX_ROOTS = 3 };
static inline RootKind root_kind(Root root) { return root & 3; }
static inline bool root_is_in_frame(Root root) { return root >> 2 & 1; } // of a ROOT_ADDRESS
static inline uint32_t root_node(Root root) { return root >> (PLACE_BITS + 2); }

typedef struct {
  Root roots[MAX_ROOTS];                                                            // ascending, then zeros
  enum __attribute__((packed)) { ORIGIN_UNKNOWN, ORIGIN_ROOTS, ORIGIN_FRAME } kind; // a number has no roots
  bool from_variable; // it may come from the address of one, and the compiler knows how far apart those are
  bool is_anchored;   // and from nothing else
  bool is_narrow;     // its one root is an integer of less than a word, as it was loaded
  bool has_offset;    // something that varies was added
} Provenance;

// What the analysis found for each instruction.
typedef struct {
  Provenance address; // of its memory operand; for ORIGIN_FRAME, it is at a fixed place in the frame
  bool has_fixed_sp, has_frame_pointer;
  int32_t sp; // before it, from the CFA or from where the frame was aligned
} NodeFacts;

// Returns an entry for each node, for rs_private_free; NULL if the analysis takes too long.
NodeFacts *follow_roots(const Graph *graph, const Function *function);
