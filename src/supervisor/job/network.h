// network.h: TCP connections to the collector of rank 0, from those that share no run directory with it.
//
// The listener speaks first and gives its id, so that nothing is sent to a stranger; the other side then shows the
// secret. After that, entries flow to the listener as in a relay's journal, and each new JobState flows back.
#pragma once
#include "supervisor/job/run_dir.h"

typedef struct {
  CollectorAddress own;
  bool was_tried; // a collector listens or connects only once
  int uplink;     // the connection to rank 0's collector, or -1
  int listener;   // likewise -1 unless it listens
  int64_t close_at_ms;
  int *strangers; // connections that have yet to show the secret
  size_t stranger_count;
} Network;

Network network_new(void);
// Listens, or connects within some seconds if it `may_connect`. Either may fail.
void network_take_step(Network *network, const CollectorRecord *step, bool may_connect);
// Never waits. Returns a connection that has shown the secret, or -1. It stops listening by itself after a while.
int network_accept(Network *network);

bool network_send(int connection, const void *bytes, size_t size);
// Appends to `*bytes` what has come, and returns how much that is. Never waits.
size_t network_receive(int connection, char **bytes, size_t size, bool *has_ended);
JobState network_state(int connection, JobState last); // the newest that has come; orphaned once the other side is gone
void network_leave(int connection);                    // returns when the other side has read everything
