// skipped_queue.h: what the files that implement skipped.h share.
#pragma once
#include "mpi/deadlock/skipped.h"

typedef struct {
  Keyed by_ack;
  Link link;
  SkippedWait wait;
  const char *function;
  StackId stack;
} QueuedWait;

const QueuedWait *skipped_oldest(void); // NULL if all have ended
void skipped_end_oldest(void);          // as if the library had buffered it
void skipped_give_up_acks(void);

// Whether the program has acted, before its oldest skipped wait, on a message that would not have been sent yet.
bool choices_are_in_doubt(void);
bool choices_had_other_sender(int sender); // for a wildcard that took a message of `sender`

void cycles_probe_again(void); // the oldest wait, or what is known about it, has changed
