// check: ranks=0 flags=-O2,-pthread compiler=gcc,clang expect=clean
// Threads fill their own parts of an object. Only its reference count orders them before the destructor.
#include <chrono>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

constexpr int WORKERS = 3, PART = 100;
static double written;

struct Checkpoint {
  std::vector<double> values = std::vector<double>(WORKERS * PART);
  ~Checkpoint() { written = std::accumulate(values.begin(), values.end(), 0.0); }
};

static void fill(std::shared_ptr<Checkpoint> checkpoint, int part) {
  std::this_thread::sleep_for(std::chrono::milliseconds(10 * (part + 1)));
  for (int i = 0; i < PART; i++) checkpoint->values[part * PART + i] = 1;
}

int main() {
  std::vector<std::thread> workers;
  auto checkpoint = std::make_shared<Checkpoint>();
  for (int part = 0; part < WORKERS; part++) workers.emplace_back(fill, checkpoint, part);
  checkpoint.reset();
  for (std::thread &worker : workers) worker.join();
  return written != WORKERS * PART;
}
