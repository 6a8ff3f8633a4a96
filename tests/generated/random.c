#include "random.h"

int huge_permille = 5;

uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 1) * 0x9e3779b97f4a7c15 + b;
  for (int round = 0; round < 3; round++) x = (x ^ x >> 31) * 0xd1342543de82ef95;
  return x ^ x >> 32;
}

int below(Random *random, int limit) { return (int)(mix(random->state++, 0) % (uint64_t)limit); }

int between(Random *random, int least, int most) { return least + below(random, most - least + 1); }

bool one_in(Random *random, int chances) { return below(random, chances) == 0; }

int draw_size(Random *random, int most) {
  if (most < 1) most = 1;
  if (below(random, 1000) < huge_permille) return most - below(random, most) / 2 - (one_in(random, 2) ? most / 3 : 0);
  int limit = one_in(random, 16) ? most / 500 + 8 : one_in(random, 4) ? most / 20000 + 8 : 4;
  return between(random, 1, limit < most ? limit : most);
}
