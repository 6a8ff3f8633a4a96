// defects.h: correct programs on which Debian's MPIs fail by themselves. Scripts avoid each where it is true.
#pragma once
#include <mpi.h>
#include <stdbool.h>

#ifdef MPICH
#define IN_MPICH true // 4.0.2, on UCX
#else
#define IN_MPICH false
#endif
#define IN_OPEN_MPI (!IN_MPICH) // 4.1.4

enum {
  // A message whose fields differ in size counts as truncated if a fragment of it ends inside a field.
  DEFECT_LONG_MIXED_MESSAGE = IN_MPICH,
  // MPI_Neighbor_alltoallw delivers wrong data to a rank that has more sources than targets.
  DEFECT_UNEVEN_NEIGHBOURS = IN_MPICH,
  // MPI_Win_allocate returns a wrong address unless the sizes are multiples of 16.
  DEFECT_ODD_WINDOW_SIZE = IN_MPICH,
  // File access aborts with MPI_DOUBLE_INT, and moves the wrong bytes with nested types.
  DEFECT_NESTED_TYPE_IN_FILE = IN_MPICH,
  // MPI_Win_create and MPI_Win_create_dynamic fail on one rank.
  DEFECT_WINDOW_OF_ONE = IN_OPEN_MPI,
  // MPI_Compare_and_swap of eight bytes crashes.
  DEFECT_WIDE_SWAP = IN_OPEN_MPI,
  // MPI_Testall fails on persistent collectives and partitioned requests, and the any and some forms hang on the
  // former.
  DEFECT_PERSISTENT_IN_LISTS = IN_MPICH,
  // MPI_Request_get_status never finds a file request complete.
  DEFECT_STATUS_OF_FILE_REQUEST = IN_MPICH,
  // MPI_Reduce of more than 2 KB crashes in place, unless the root is rank 0.
  DEFECT_REDUCE_IN_PLACE = IN_MPICH,
  // A nonblocking all-to-all in place hangs later calls if a rank has only empty blocks.
  DEFECT_EMPTY_BLOCK_IN_PLACE = IN_OPEN_MPI,
  // MPI_Ibcast on an intercommunicator delivers nothing.
  DEFECT_IBCAST_BETWEEN_GROUPS = IN_MPICH,
  // The request of MPI_Rget may be complete before its data has come.
  DEFECT_EARLY_RGET = IN_MPICH,
  // MPI_Reduce_scatter and its kin overrun their memory with a padded type and an operator that does not commute.
  DEFECT_ORDERED_REDUCE_SCATTER = IN_MPICH,
  // On a communicator of one rank, a send whose request was freed may never arrive.
  DEFECT_FREED_SEND_OF_ONE = IN_MPICH,
  // Under MPI_THREAD_MULTIPLE, MPI_Waitall aborts on a generalized request.
  DEFECT_GENERALIZED_IN_WAITALL = IN_MPICH,
  // Buffered sends need a little more room than MPI_BSEND_OVERHEAD promises.
  DEFECT_TIGHT_SEND_BUFFER = IN_MPICH,
  // MPI_Parrived does not advance nonblocking collectives.
  DEFECT_IDLE_PARRIVED = IN_MPICH,
  // MPI_Win_test on shared memory does not advance messages.
  DEFECT_IDLE_WINDOW_TEST = IN_OPEN_MPI,
  // A pending MPI_Comm_idup mixes its messages with those of later nonblocking collectives.
  DEFECT_PENDING_IDUP = IN_OPEN_MPI,
  // Threads that make communicators of different ranks at the same time may deadlock.
  DEFECT_SUBGROUPS_IN_THREADS = IN_OPEN_MPI,
};
