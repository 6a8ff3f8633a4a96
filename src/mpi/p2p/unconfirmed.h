// unconfirmed.h: the finding of a hidden deadlock is kept back until its message has been received. If it never is,
// that is the fault. All of it needs the lock.
#pragma once
#include "mpi/p2p/header.h"

void unconfirmed_keep(HiddenDeadlock *deadlock, int receiver, uint64_t serial); // its ack is yet to come
void unconfirmed_settle(int receiver, const Ack *ack);
bool unconfirmed_depends_on(int receiver);
