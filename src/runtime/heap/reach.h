// reach.h: finds out which live blocks the program can still reach. The roots must be open.
#pragma once
#include "runtime/heap/block.h"

// What a Record's `reach` says.
typedef enum {
  REACH_NONE,
  REACH_LOST,     // and no other lost block points to it
  REACH_INDIRECT, // only lost blocks point to it
  REACH_CHARGED,  // likewise, and it has been added to what one of them loses
  REACH_POSSIBLE, // every path to it has a pointer into the middle of a block, or a shifted one
  REACH_SHIFTED,  // likewise, and a shifted pointer is known that stands for it
  REACH_CERTAIN,
  REACH_KEPT, // by the MPI library, the loader or a Fortran main program, which need not free it
} Reach;

// Gives every live block its Reach. Returns whether any is less than REACH_CERTAIN.
// Telling REACH_KEPT from that takes one more pass.
bool reach_classify(bool tell_kept);
// The bytes that are lost through a REACH_LOST block, and have not been charged to another.
size_t reach_charge(Block lost);
void reach_visit_blocks(BlockVisitor *visit, void *argument); // the heap's and the custom ones
