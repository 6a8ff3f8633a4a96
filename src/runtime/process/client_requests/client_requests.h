// client_requests.h: the requests that programs make of Valgrind through valgrind.h and memcheck.h.
#pragma once
#include "runtime/base/base.h"

// `args` is the request's code, then its arguments. Returns the result, which is `fallback` (the program's default)
// for a request that means nothing here. Leaves the vector registers alone.
uintptr_t client_request(const uintptr_t args[6], uintptr_t fallback, const Site *site);
