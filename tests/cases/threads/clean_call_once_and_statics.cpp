// check: ranks=0 flags=-O2,-fopenmp compiler=gcc,clang expect=clean
// Tables are built on first use. A thread that comes late sees only a plain load of the guard, and makes no call.
#include <chrono>
#include <cmath>
#include <mutex>
#include <omp.h>
#include <thread>
#include <vector>

static const std::vector<double> &roots() {
  static const std::vector<double> table = [] {
    std::vector<double> made(100);
    for (int i = 0; i < 100; i++) made[i] = std::sqrt(i);
    std::this_thread::sleep_for(std::chrono::milliseconds(10)); // so that another thread has to wait
    return made;
  }();
  return table;
}

static std::once_flag squares_made;
static double squares[100];

int main() {
  double results[4] = {};
#pragma omp parallel num_threads(4)
  {
    int me = omp_get_thread_num();
    if (me >= 2) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    double root = roots()[81];
    std::call_once(squares_made, [] {
      for (int i = 0; i < 100; i++) squares[i] = i * i;
    });
    results[me] = squares[static_cast<int>(root)];
  }
  return results[0] != 81 || results[3] != 81;
}
