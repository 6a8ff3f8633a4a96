// limits.h: the program's RLIMIT_AS and RLIMIT_DATA. The kernel would count terabytes of shadow against them, so it is
// not told of them, and they are enforced here. Any thread may call, from any instruction.
#pragma once
#include "runtime/base/base.h"
#include <sys/resource.h>

void limits_start(void); // before anything is reserved; it takes over the soft limits that the process inherited
static inline bool is_memory_limit(int resource) { return resource == RLIMIT_AS || resource == RLIMIT_DATA; }
// As prlimit on this process, for such a resource. Returns the kernel's answer.
long limit_change(int resource, const struct rlimit *given, struct rlimit *old);
// Whether the program may have that much more memory. RLIMIT_DATA counts only what is private and writable.
bool limits_allow_heap(size_t bytes);
bool limits_allow_mapping(size_t bytes, bool is_data);
// Tells the kernel, just before an exec. A checked program must be able to take them over, so it gets no hard limit.
void limits_hand_over(bool to_checked_program);
