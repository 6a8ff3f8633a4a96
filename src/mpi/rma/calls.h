// calls.h: the functions and constants that the rows of contracts/one_sided.def name.
#pragma once
#include "mpi/core/call.h"

// window.c
void check_window_memory(Call *call);
void open_window(Call *call);
int free_window(Call *call);
void note_sharing(Call *call);

// attachments.c
int attach_memory(Call *call);
int detach_memory(Call *call);

// operations.c
typedef enum {
  RMA_PUT,
  RMA_GET,
  RMA_ACCUMULATE,
  RMA_GET_ACCUMULATE,
  RMA_FETCH_AND_OP,
  RMA_COMPARE_AND_SWAP
} OperationKind;
int start_operation(Call *call);

// fence.c and pscw.c
enum {
  FENCE_ASSERTIONS = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED,
  POST_ASSERTIONS = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT,
};
int fence(Call *call);
int post_exposure(Call *call);
int start_access(Call *call);
int complete_access(Call *call);
int end_exposure(Call *call); // MPI_Win_wait, or MPI_Win_test

// locks.c: each serves the call for one rank and the call for all.
typedef enum { FLUSH_LOCALLY, FLUSH_FULLY } FlushKind;
int lock_window(Call *call);
int unlock_window(Call *call);
int flush_window(Call *call);
int sync_window(Call *call);
