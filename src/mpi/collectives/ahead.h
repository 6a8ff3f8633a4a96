// ahead.h: the collective calls that other ranks have gone ahead with, and this rank has not begun.
// All of it needs the lock.
//
// A rank that has gone ahead may block in the library, where it answers no query. So what it said beforehand stands in
// for it, and the rank that it waits for finds the deadlock.
#pragma once
#include "mpi/collectives/context.h"
#include "mpi/transport/time.h"

typedef struct {
  uint64_t context, sequence;
  uint64_t ack; // for the answer
  StackId stack;
  uint16_t function;
  bool needs_nobody;   // the library may let it go on alone
  bool enters_library; // and sends nothing until it says that it has left
  bool has_requests;   // so the library may take messages for it meanwhile
} AheadNotice;

void ahead_add(int from, const AheadNotice *notice);
void ahead_note_left_library(int from);
// This rank begins the call. Visits, and forgets, its notices.
void ahead_catch_up(uint64_t context, uint64_t sequence, void (*visit)(int from, const AheadNotice *notice));

void ahead_watch(Time now, Time waited); // now and then while this rank waits; may end the job
void ahead_report_missed(void);          // in MPI_Finalize; may end the job
