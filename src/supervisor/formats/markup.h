// markup.h: printf for XML and HTML. The format is markup; a string argument can only ever be text.
#pragma once
#include <stdio.h>

// Knows %%, %s, %d, %ld, %lu, %zu, %lx and %zx. A string is safe between tags and in double quotes.
__attribute__((format(printf, 2, 3))) void markup(FILE *out, const char *format, ...);
// Writes `text` in place of the format's one %s, and frees it.
void markup_owned(FILE *out, const char *format, char *text);
