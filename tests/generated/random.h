// random.h: the generator's random numbers. The same seed gives the same numbers on every rank and machine.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

extern int huge_permille; // how many in a thousand sizes are huge

uint64_t mix(uint64_t a, uint64_t b);
int below(Random *random, int limit);
int between(Random *random, int least, int most);
bool one_in(Random *random, int chances);
int draw_size(Random *random, int most); // from 1 to `most`; mostly a few, now and then near `most`
