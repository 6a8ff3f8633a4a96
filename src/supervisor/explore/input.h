// input.h: gives each run the same standard input. A file is rewound; a pipe or a terminal is read as the runs ask for
// it, and kept. Private to this folder.
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  off_t start;      // where a file began; negative for anything else
  int source, sink; // the true input, -1 after its end; the pipe of the present run, -1 once it is closed
  char *kept;
  size_t size, given;
} Input;

Input input_open(void);
void input_rewind(Input *input);          // a child that is started now reads from the beginning
void input_feed(Input *input, int other); // waits a moment, or until `other` is readable
