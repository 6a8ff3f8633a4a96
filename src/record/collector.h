// collector.h: how the ranks of a job that share no run directory come to one collector. MPI_Init compares the ids of
// their collectors, and if any differs from rank 0's, broadcasts that one's address.
#pragma once
#include <stdint.h>

enum { COLLECTOR_HOSTS = 8 };

typedef struct {
  uint64_t id;        // random; 0 if it is not known
  uint64_t secret[2]; // that another collector must show
  uint16_t port;      // 0 unless it listens; this and the hosts are in network byte order
  uint16_t host_count;
  uint32_t hosts[COLLECTOR_HOSTS];
} CollectorAddress;

typedef enum { COLLECTOR_IDENTIFY, COLLECTOR_LISTEN, COLLECTOR_CONNECT } CollectorStep;

// Answered with the CollectorAddress of the rank's collector, once the step has been taken or has failed.
typedef struct {
  uint32_t step;
  CollectorAddress to; // for COLLECTOR_CONNECT
} CollectorRecord;
