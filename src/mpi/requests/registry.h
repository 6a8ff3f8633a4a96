// registry.h: which request each handle stands for. For this folder and the contract rows.
#pragma once
#include "mpi/requests/request.h"

// The record of a handle that the program passed, with the lock held. NULL for MPI_REQUEST_NULL, for a request whose
// making was not seen, and after rejecting the call.
Request *request_check(Call *call, MPI_Request handle);
// Likewise, and rejects MPI_REQUEST_NULL too.
Request *request_require(Call *call, MPI_Request handle);
void request_rekey(Request *request, MPI_Request handle); // with the lock held
// The program's handle is gone. With the lock held; request_destroy follows without it.
void request_forget(Request *request, Call *call);
void request_destroy(Request *request);
void request_deliver(Request *request, Call *call); // releases its buffers and tells its kind, once for each start
Related request_origin(const Request *request);

// ---- BY functions ----

int issue_plain_request(Call *call); // for a request that owns nothing
int start_requests(Call *call);
int cancel_request(Call *call);
int free_request(Call *call);

// ---- For dispatch/ ----

void release_buffers_of_freed_requests(Call *call); // at the start of every call
void destroy_freed_requests(void);
void report_leaked_requests(void);
