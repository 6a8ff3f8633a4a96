// check: ranks=0 flags=-O3,-std=c++17 compiler=gcc,clang needs=translator expect=uninit-use
// The compiler picks a version of each loop by the value of an optional, before it asks whether there is one.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define OPAQUE [[gnu::noinline]]
using Cells = std::vector<double>;

template <typename T> struct Optional {
  T value;
  bool present;
};

template <typename T> OPAQUE Optional<T> unset(bool present) {
  auto *optional = static_cast<Optional<T> *>(malloc(sizeof(Optional<T>)));
  __asm__ volatile("" : "+r"(optional) : : "memory");
  optional->present = present;
  Optional<T> copy = *optional;
  free(optional);
  return copy;
}

OPAQUE void relax(Cells &cells, const std::vector<int> &kinds, Optional<int> order) {
  for (size_t i = 0; i < cells.size(); i++) {
    if (kinds[i] && order.present) cells[i] = order.value > 2 ? cells[i] / 3 : cells[i] + 1;
    else cells[i] -= 1;
  }
}

OPAQUE double total(const Cells &cells, const std::vector<int> &kinds, Optional<int> power) {
  double sum = 0;
  for (size_t i = 0; i < cells.size(); i++) {
    if (kinds[i] && power.present) {
      if (power.value > 1) sum += cells[i] * cells[i];
      else sum -= cells[i];
    } else sum += cells[i];
  }
  return sum;
}

OPAQUE void damp(Cells &cells, const std::vector<int> &kinds, Optional<int> mode) {
  for (size_t i = 0; i < cells.size(); i++) {
    if (kinds[i] && mode.present) {
      if (mode.value == 4) cells[i] = std::exp(cells[i]);
      else cells[i] *= 2;
    } else cells[i] = std::cos(cells[i]);
  }
}

// These versions differ: in what they store, in a sum, and in one store before the loop.
OPAQUE void fill(Cells &cells, Optional<int> order) {
  if (order.value > 2) // <- here
    for (double &cell : cells) cell = std::cos(cell);
  else
    for (double &cell : cells) cell += 1;
}

OPAQUE double signed_total(const Cells &cells, Optional<int> sign) {
  double sum = 0;
  if (sign.value > 2) // <- here
    for (double cell : cells) sum += cell;
  else
    for (double cell : cells) sum -= cell * cell;
  return sum;
}

OPAQUE void clear(Cells &cells, Optional<int> twice, double *count) {
  if (twice.value > 2) { // <- here
    *count = 1;
    for (double &cell : cells) cell = cell * 2 + 1;
  } else {
    for (double &cell : cells) cell = cell + cell + 1;
  }
}

int main() {
  for (size_t size : {1, 2, 7, 100, 1001, 100000}) {
    Cells cells(size, 0.5);
    std::vector<int> kinds(size, 1);
    for (int round = 0; round < 6; round++) {
      relax(cells, kinds, unset<int>(false));
      damp(cells, kinds, unset<int>(false));
      printf("%g\n", total(cells, kinds, unset<int>(false)));
    }
  }
  Cells cells(100000, 0.5);
  double count = 0;
  fill(cells, unset<int>(true));
  volatile double sum = signed_total(cells, unset<int>(true));
  clear(cells, unset<int>(true), &count);
}
