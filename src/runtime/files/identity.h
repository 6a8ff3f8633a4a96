// identity.h: names a file so that other ranks, on other nodes too, give it the same name. Private to this folder.
#pragma once
#include "runtime/base/base.h"
#include <limits.h>

// 0 unless it is a regular file with a name, on a file system that stores what is written. A file that is renamed
// becomes another, so what was written under a temporary name races with nothing that is read under the final one.
uint64_t file_identity(int descriptor, char path[PATH_MAX]);
