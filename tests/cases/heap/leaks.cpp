// check: ranks=0 flags=-O0,-pthread needs=real-pages expect=memory-leak
// Lost blocks are reported once, at their head, and blocks that something still points to are not.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

struct Node {
  Node *next;
};

static void lose() {
  for (int i = 0; i < 3; i++) (void)!malloc(100); // <- here: "300 bytes in 3 blocks"
  (void)!strdup("name");                          // <- here: "5 bytes"
  (void)!malloc(10 << 20);                        // <- here: "10485760 bytes"

  Node *tail = nullptr;
  for (int i = 0; i < 1000; i++) tail = new Node{tail};
  new Node{tail}; // <- here: "another 8000 bytes"

  Node *ring[2];
  for (Node *&node : ring) node = new Node; // <- here: "another 8 bytes"
  ring[0]->next = ring[1];
  ring[1]->next = ring[0];

  Node *holder = new Node;
  holder->next = new Node{}; // <- here: "8 bytes in 1 block"
  delete holder;
}

struct Counted {
  ~Counted() {}
  int value;
};
struct First {
  virtual ~First() {}
};
struct Second {
  virtual ~Second() {}
};
struct Both : First, Second {};

static void *global;
static thread_local void *per_thread;
static Counted *counted;
static Second *second;
static std::atomic<int> started;

static void *sleep_holding_a_block(void *) {
  void *volatile local = malloc(10);
  per_thread = malloc(11);
  started++;
  pause();
  _exit(local ? 9 : 8); // the leak scan must not wake it
}

static void *spin_holding_a_register(void *) {
#ifdef __x86_64__
  __asm__ volatile("mov $12, %%edi; call malloc@PLT; mov %%rax, %%r13; xor %%eax, %%eax; lock incl %0; 1: pause; jmp 1b"
                   : "+m"(started));
#else
  register void *block __asm__("x19") = malloc(12);
  started++;
  __asm__ volatile("1: b 1b" : : "r"(block));
#endif
  return nullptr;
}

static void keep() {
  global = malloc(1);
  per_thread = malloc(2);
  counted = new Counted[3];
  second = new Both;
  (void)!fopen("/dev/null", "r");
  size_t size = size_t(8) << 30;
  auto mapping =
      (void **)mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  mapping[size / 16] = malloc(3);
  pthread_t thread;
  pthread_create(&thread, nullptr, sleep_holding_a_block, nullptr);
  pthread_create(&thread, nullptr, spin_holding_a_register, nullptr);
  while (started < 2) sched_yield();
}

int main() {
  lose();
  keep();
}
