// unconfirmed.h: the finding of a hidden deadlock is kept back until its message has been received. If it never is,
// that is the fault. All of it needs the lock.
#pragma once
#include "mpi/messages/envelope.h"

void unconfirmed_keep(HiddenDeadlock *deadlock, int receiver, uint64_t serial); // its receipt is yet to come
void unconfirmed_settle(int receiver, const Receipt *receipt);
bool unconfirmed_depends_on(int receiver);
