// roots.h: the memory outside the heap in which the program can keep pointers. For one thread at a time.
#pragma once
#include "runtime/base/base.h"

typedef void RangeVisitor(Range range);

// Stops the other threads, and notes what is mapped. False if that cannot be found out.
bool roots_open(const Site *site);
void roots_visit(RangeVisitor *visit);
// Visits the parts of a heap block that can be read and have been written to.
void roots_visit_touched(Range range, RangeVisitor *visit);
void roots_close(bool exiting);

void roots_start(void);
