#include "supervisor/explore/input.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { CHUNK = 1 << 16, TICK_MS = 250 };

Input input_open(void) {
  off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
  return (Input){.start = start, .source = start < 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1, .sink = -1};
}

void input_rewind(Input *input) {
  if (input->start >= 0) {
    lseek(STDIN_FILENO, input->start, SEEK_SET);
    return;
  }
  int ends[2];
  close(input->sink);
  if (pipe2(ends, O_CLOEXEC)) refuse("cannot make a pipe for the program's input: %s", strerror(errno));
  dup2(ends[0], STDIN_FILENO);
  close(ends[0]);
  fcntl(ends[1], F_SETFL, O_NONBLOCK);
  input->sink = ends[1];
  input->given = 0;
}

static void read_more(Input *input) {
  input->kept = xrealloc(input->kept, input->size + CHUNK);
  ssize_t size = read(input->source, input->kept + input->size, CHUNK);
  if (size > 0) input->size += (size_t)size;
  else if (!size || errno != EAGAIN) close(input->source), input->source = -1;
}

// A job in the background would be stopped for reading its terminal.
static bool may_read(int source) { return !isatty(source) || tcgetpgrp(source) == getpgrp(); }

void input_feed(Input *input, int other) {
  bool has_more = input->given < input->size;
  if (!has_more && input->source < 0) close(input->sink), input->sink = -1;
  struct pollfd watched[] = {{other, POLLIN, 0},
                             {has_more ? input->sink : -1, POLLOUT, 0},
                             {!has_more && may_read(input->source) ? input->source : -1, POLLIN, 0}};
  poll(watched, COUNT_OF(watched), TICK_MS);
  if (watched[2].revents) read_more(input);
  ssize_t written = watched[1].revents ? write(input->sink, input->kept + input->given, input->size - input->given) : 0;
  if (written > 0) input->given += (size_t)written;
}
