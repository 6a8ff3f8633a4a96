// budget.h: how long the checker may hold the program up to bring out hidden deadlocks. All of it needs the lock.
// A site that has used up its time runs as it does natively, but for a sample of its calls, until it has earned more.
#pragma once
#include "mpi/transport/time.h"
#include "runtime/api/api.h"

Time budget_patience(void); // the longest that one wait is held
// For a site that is held at every call, and not for a sample. It halves each time that it is used up.
Time budget_dwindling_patience(StackId site);
void budget_spend(StackId site, Time held); // held for the whole of that patience, it makes the patience shorter
void budget_retire(StackId site);           // its deadlock is known
