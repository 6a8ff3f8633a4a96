// skipped_waits.h: a collective call as a skipped wait (deadlock/skipped.h). Without buffering, it returns only when
// every member has begun it. All of it needs the lock.
#pragma once
#include "mpi/collectives/consistency.h"

// The rank begins the call. Returns whether that has a precondition, which the other members must then ask for.
bool collective_note_begun(const ConsistencyCheck *check);
// A wait for it ends, although a member has not begun it, or has such a precondition.
// `optional`: the library would probably let this rank go on alone. Returns whether the other members have been told
// that this rank enters the library, and must be told when it has left.
bool collective_record_skipped(const ConsistencyCheck *check, Call *call, bool optional);
void collective_note_left_library(const ConsistencyCheck *check);

Handler answer_begun_query;
Handler take_begun_answer;
