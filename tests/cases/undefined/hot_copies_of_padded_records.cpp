// check: ranks=0 flags=-O2 needs=translator expect=uninit-use
// Records with padding are copied often enough to get inline caches, and then one has a member that was never set.
#include <algorithm>
#include <cstdio>
#include <vector>

#define OPAQUE __attribute__((noipa)) static

struct Sample {
  double value;
  int cell;
  char unit;
};

OPAQUE void describe(Sample &sample, int number, bool whole) {
  sample.value = number * 7919 % 1000;
  sample.unit = 'K';
  if (whole) sample.cell = number;
}

OPAQUE void append(std::vector<Sample> &samples, int number, bool whole) {
  Sample sample;
  describe(sample, number, whole);
  samples.push_back(sample);
}

int main() {
  std::vector<Sample> samples;
  for (int number = 0; number < 2000; number++) append(samples, number, number != 1500);
  std::sort(samples.begin(), samples.end(), [](const Sample &a, const Sample &b) { return a.value < b.value; });
  for (const Sample &sample : samples) {
    if (sample.unit != 'K') std::puts("no temperature");
    if (sample.cell == -12345) std::puts("outside"); // <- here
  }
}
