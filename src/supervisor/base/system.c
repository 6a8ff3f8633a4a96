#include "supervisor/base/system.h"
#include "record/facts.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include <poll.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int64_t clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t steady_ms(void) { return clock_ms(CLOCK_MONOTONIC); }
int64_t epoch_ms(void) { return clock_ms(CLOCK_REALTIME); }
void pause_ms(int64_t duration) { poll(NULL, 0, (int)duration); }

uint64_t random_number(void) {
  uint64_t number;
  if (getentropy(&number, sizeof number)) refuse("the kernel gives no random numbers");
  return number;
}

void allow_most_files(void) {
  struct rlimit files;
  if (!getrlimit(RLIMIT_NOFILE, &files)) setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

bool can_open_files(int count) {
  if (!count) return true;
  int probe = dup(STDERR_FILENO);
  if (probe < 0) return false;
  bool more = can_open_files(count - 1);
  close(probe);
  return more;
}

static void put_complaint(const char *format, va_list arguments) {
  char *message = xvasprintf(format, arguments);
  fputs("ranksan: ", stderr);
  put_harmless(stderr, message);
  fputc('\n', stderr);
  fflush(stderr);
  free(message);
}

void complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put_complaint(format, arguments);
  va_end(arguments);
}

void refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put_complaint(format, arguments);
  va_end(arguments);
  exit(EXIT_TOOL_FAILURE);
}
