// heartbeat.h: shows other nodes that a process lives, where file locks may not reach them. It touches its files at
// intervals, and a reader that sees no change for long takes it for dead.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { SILENCE_LIMIT_MS = 30000 };

void heartbeat_add(int file); // from now on, even while the process is busy or blocked; a process may add two
void heartbeat_stop(void);

int64_t file_stamp(int file); // the time of its last change in ms, by its file system's clock; 0 if unknown

typedef struct {
  int64_t stamp, looked_ms, silent_ms;
} Listener;
// Time in which the reader did not look counts for little: the job was suspended, or the file system hung.
bool heartbeat_is_lost(Listener *listener, int64_t stamp, int64_t now_ms);
