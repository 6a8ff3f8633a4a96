// Fails the check that its argument names: of UndefinedBehaviorSanitizer, glibc, the stack protector or libstdc++.
#include <climits>
#include <cstdio>
#include <string>
#include <vector>

static volatile int sink;
static struct { int counts[4], total; } tally;

[[gnu::noinline]] static void index(int n) { tally.counts[n] = 1; }
[[gnu::noinline]] static void add(int n) { sink = n + (INT_MAX - 3); }
[[gnu::noinline]] static void vector(int n) { sink = std::vector<int>(4)[n]; }

[[gnu::noinline]] static void print(int n) {
  char text[4];
  sink = sprintf(text, "%d", 250 * n);
}

[[gnu::noinline]] static void smash(int n) {
  char text[8];
  volatile char *volatile at = text;
  for (int i = 0; i < 8 + (n - 3) * 8; i++) at[i] = 'x';
}

int main(int, char **argv) {
  std::string how = argv[1];
  index(3 + (how == "index"));
  add(3 + (how == "add"));
  vector(3 + (how == "vector"));
  print(3 + (how == "print"));
  smash(3 + (how == "smash"));
  return !tally.counts[3];
}
