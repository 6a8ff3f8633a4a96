// check: ranks=0 flags=-O2,-pthread compiler=gcc,clang expect=clean
// A ring between two threads, and a flag that is tested once and not in a loop. All the atomics are plain moves.
#include <atomic>
#include <chrono>
#include <thread>

constexpr unsigned SLOTS = 32, ITEMS = 200;
static struct {
  double items[SLOTS];
  std::atomic<unsigned> head{0}, tail{0};
} ring;
static double summary;
static std::atomic<bool> summary_ready{false};

static void produce() {
  for (unsigned i = 0; i < ITEMS; i++) {
    while (i - ring.tail.load(std::memory_order_acquire) == SLOTS) std::this_thread::yield();
    ring.items[i % SLOTS] = i;
    ring.head.store(i + 1, std::memory_order_release);
  }
  summary = ITEMS;
  summary_ready.store(true, std::memory_order_release);
}

int main() {
  double sum = 0;
  std::thread producer(produce);
  for (unsigned i = 0; i < ITEMS; i++) {
    while (ring.head.load(std::memory_order_acquire) == i) std::this_thread::yield();
    sum += ring.items[i % SLOTS];
    ring.tail.store(i + 1, std::memory_order_release);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  bool wrong = summary_ready.load(std::memory_order_acquire) && summary != ITEMS;
  producer.join();
  return wrong || sum != ITEMS * (ITEMS - 1) / 2;
}
