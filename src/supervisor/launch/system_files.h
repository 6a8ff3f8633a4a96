// system_files.h: tells the programs and libraries that came with the system from the user's own.
#pragma once
#include <stdbool.h>

// Whether a package manager installed the file, or it is a stripped program in a bin directory of PATH.
bool is_system_file(const char *real_path);
