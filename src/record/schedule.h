// schedule.h: the bodies of RECORD_SCHEDULE, its answer, and RECORD_CHOICE.
//
// A choice is the source that a wildcard receive or probe matches, or the index that MPI_Waitany or its kin completes.
// A schedule forces some of them.
#pragma once
#include "record/record.h"

// Names a choice of one rank. Each call site and tag counts by itself, since a program may poll several in turn.
typedef struct {
  uint64_t offset; // of the call, in its module
  int32_t tag;     // CHOICE_ANY_TAG for MPI_ANY_TAG and for requests
  uint32_t occurrence;
} ChoiceName;
enum { CHOICE_ANY_TAG = -1 };

typedef struct {
  ChoiceName name;
  int64_t value;
} ForcedChoice;

typedef struct {
  uint32_t first; // of the rank's forced choices
  int32_t ranks;
} ScheduleQuestion;

// Questions go on until an answer has no choices.
typedef struct {
  char problem[MAX_TEXT]; // why the schedule does not fit the job; empty if it does
  int64_t duration_ms;    // of the run that it comes from
  uint32_t count;
  ForcedChoice choices[1024];
} ScheduleAnswer;
_Static_assert(sizeof(ScheduleAnswer) <= MAX_RECORD, "it is one packet");

typedef enum {
  CHOICE_MADE,
  CHOICE_ALTERNATIVE, // the value is another that it could have had
  CHOICE_STUCK,       // a forced choice cannot be made, and the job ends
  CHOICE_DROPPED,     // there are more choices, or more alternatives, than are told of
} ChoiceEvent;

enum { CHOICE_FRAMES = 16 };
typedef struct {
  ChoiceName name;
  uint32_t event;
  int32_t value;
  // The rest is only set for CHOICE_MADE. The times are Lamport's, so what a choice leads to has a later one.
  int64_t begun, made;
  uint32_t is_index, frames;
  char function[32];
  CodeRef code[CHOICE_FRAMES];
} ChoiceRecord;
