#include "supervisor/formats/markup.h"
#include "supervisor/base/clean.h"
#include "supervisor/base/memory.h"
#include <libxml/entities.h>
#include <libxml/xmlmemory.h>
#include <stdarg.h>

static void put_text(FILE *out, const char *text) {
  char *harmless;
  size_t size;
  FILE *buffer = open_memstream(&harmless, &size);
  put_harmless(buffer, text);
  fclose(buffer);
  // XML forbids U+FFFE and U+FFFF even as references; U+FFFD differs in the last byte only.
  for (char *at = harmless; (at = strstr(at, "\xEF\xBF")); at += 2)
    if (at[2] == '\xBE' || at[2] == '\xBF') at[2] = '\xBD';
  xmlChar *escaped = xmlEncodeSpecialChars(NULL, (const xmlChar *)harmless);
  fputs((const char *)escaped, out);
  xmlFree(escaped);
  free(harmless);
}

void markup(FILE *out, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (const char *at = format; *at; at++) {
    if (*at != '%') putc(*at, out);
    else if (*++at == '%') putc('%', out);
    else if (*at == 's') put_text(out, va_arg(arguments, const char *));
    else if (*at == 'd') fprintf(out, "%d", va_arg(arguments, int));
    else if (*++at == 'd') fprintf(out, "%ld", va_arg(arguments, long));
    else fprintf(out, *at == 'x' ? "%lx" : "%lu", va_arg(arguments, unsigned long));
  }
  va_end(arguments);
}

void markup_owned(FILE *out, const char *format, char *text) {
  markup(out, format, text);
  free(text);
}
