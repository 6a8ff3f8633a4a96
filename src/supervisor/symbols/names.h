// names.h: functions by the names that their source gives them.
#pragma once
#include <stdbool.h>

// Whether a compiler made this function from the body of an OpenMP construct. `symbol` may be NULL.
bool is_outlined(const char *symbol);
// The symbol without what compilers append to their copies of a function: ".isra.0", "._omp_fn.1", or the counter of a
// contained procedure. The caller frees it.
char *symbol_stem(const char *symbol);
// A demangled name without its parameters, its template arguments and the namespaces that no source spells. Likewise.
char *short_name(const char *function);
