// owners.h: whose a block is, judged at the end from the whole stack that allocated it.
#pragma once
#include "runtime/heap/heap.h"

// libc allocates on behalf of its caller, and the role of a module may be known only after its constructor has run.
Owner owner_by_stack(StackId stack, Owner owner);
bool has_mpi_frame(StackId stack);
// Whether libc or a library's constructor made the block for its own lasting use.
bool is_kept_for_good(StackId stack);
