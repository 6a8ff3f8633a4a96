// clashes.h: keeps a report from being written over a file that the run needs, or over another report.
#pragma once
#include "supervisor/options/options.h"

// NULL, or a message that names the two uses of one file.
char *outputs_clash(const Options *options, int rank);
