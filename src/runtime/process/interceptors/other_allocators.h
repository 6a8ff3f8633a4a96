// other_allocators.h: the own calls of jemalloc, tcmalloc, MKL and their kin. Ranksan's malloc displaces theirs, so
// their other functions must take its blocks. A block that one of them has made all the same is foreign, and goes back
// to it.
#pragma once
#include "runtime/base/base.h"

void other_allocators_start(void);
bool is_foreign_block(const void *memory);
bool foreign_release(void *memory); // false if it is none
size_t foreign_size(const void *memory);
void *foreign_resize(void *memory, size_t size, const Site *site);
