// budget.h: how much the search for hidden deadlocks may cost the program. All of it needs the lock.
// A site is a call stack. One that has used up its budget runs as it does natively, but for a sample of its calls.
#pragma once
#include "mpi/deadlock/wait.h"
#include "mpi/transport/time.h"

// ---- Holds; see also wait_may_hold ----

Time budget_hold_limit(const Wait *wait);
void budget_spend(const Wait *wait, Time held, bool expired);

// ---- Skipped waits (skipped.h) ----

// These are counted, not timed, so a late rank uses nothing up.
bool budget_may_skip(StackId site, int waits);
// A hold that expires pays for more of them at any site, on this rank and on those that come to depend on it.
int budget_allowance_to_pass_on(void);
void budget_take_allowance(int allowance);

// Asks wait_may_hold, if `is_holdable`, and then budget_may_skip.
typedef enum { TRACK_NOTHING, TRACK_BY_SKIPPING, TRACK_BY_HOLDING } Tracking;
Tracking budget_for_send(StackId site, bool is_holdable);

// ---- A site whose hidden deadlock is known gets neither ----

void budget_retire(StackId site);
bool budget_is_retired(StackId site);
