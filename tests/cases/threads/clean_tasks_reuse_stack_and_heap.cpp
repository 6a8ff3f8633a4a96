// check: ranks=0 flags=-O0,-fopenmp compiler=gcc,clang expect=clean
// Unordered tasks that run on one thread use the same stack, thread-local scratch and errno, one after the other.
// Children write into their parent's frame, and free blocks that another thread allocated.
#include <cerrno>
#include <cstdlib>
#include <numeric>
#include <vector>

static thread_local long scratch[16];

static long leaf(long first) {
  long local[16];
  errno = 0;
  std::iota(scratch, scratch + 16, first);
  for (int i = 0; i < 16; i++) local[i] = scratch[i] * std::strtol("1", nullptr, 10);
  return errno ? -1 : std::accumulate(local, local + 16, 0L);
}

static long sum(long first, long count) {
  if (count == 16) return leaf(first);
  long low = 0, high = 0;
  std::vector<long> bounds{first, first + count / 2};
#pragma omp task shared(low) firstprivate(bounds)
  low = sum(bounds[0], count / 2);
#pragma omp task shared(high) firstprivate(bounds) if (count > 64)
  high = sum(bounds[1], count / 2);
#pragma omp taskwait
  return low + high;
}

int main() {
  const long count = 1 << 15;
  long total = 0;
#pragma omp parallel num_threads(4)
#pragma omp single
  total = sum(0, count);
  return total != count * (count - 1) / 2;
}
