// scheduled_rank.h: a rank's part in --replay and --schedules: it hands out the schedule, and copies what is printed.
#pragma once
#include "supervisor/rank/intake.h"

// Answers a RECORD_SCHEDULE, and returns the answer's size.
size_t schedule_answer(Intake *intake, const Process *process, const Record *question, void *answer);

typedef struct {
  int pipe, original; // the first is -1 unless the program's standard output is captured
  int ready;          // readable when the pipe or another descriptor is
} OutputCapture;

// Between these two, a child that is started gets the pipe as its standard output.
OutputCapture capture_begin(const Options *options);
void capture_started(OutputCapture *capture, int other);
void capture_pass_on(OutputCapture *capture, Intake *intake); // to the true output, and to the collector
