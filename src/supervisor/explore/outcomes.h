// outcomes.h: compares what two runs printed, and how they ended. Private to this folder.
#pragma once
#include "supervisor/explore/run.h"

// What differs even between runs of one schedule.
typedef struct {
  Map lines; // by rank and number, and by shape: the line without its numbers
  bool status;
} Noise;

void noise_learn(Noise *noise, const Run *run, const Run *repeat);

typedef struct {
  enum { OUTCOMES_AGREE, STATUS_DIFFERS, OUTPUT_DIFFERS } kind;
  int rank;
  char *lines[2]; // the first that differ, in quotes, or "nothing"
} Difference;

Difference outcomes_compare(const Noise *noise, const Run *a, const Run *b);
