// Switches and messages for people who work on ranksan.
#include "runtime/base/base.h"
#include <stdarg.h>
#include <unistd.h>

static char switches[256]; // each ends in NUL, and an empty one ends them all

void debug_start(const char *list) {
  if (!list) return;
  for (size_t at = 0; list[at] && at + 2 < sizeof switches; at++) switches[at] = list[at] == ',' ? '\0' : list[at];
}

const char *debug_switch(const char *name) {
  for (const char *entry = switches; *entry; entry += strlen(entry) + 1) {
    if (!starts_with(entry, name)) continue;
    const char *rest = entry + strlen(name);
    if (!*rest) return rest;
    if (*rest == ':') return rest + 1;
  }
  return NULL;
}

typedef struct {
  char *text;
  size_t length, room;
} Writer;

static void put_character(Writer *writer, char character) {
  if (writer->length + 1 < writer->room) writer->text[writer->length++] = character;
}

static void put_number(Writer *writer, uint64_t value, unsigned base) {
  char digits[20];
  size_t count = 0;
  do digits[count++] = "0123456789abcdef"[value % base];
  while (value /= base);
  while (count) put_character(writer, digits[--count]);
}

static void put_field(Writer *writer, char conversion, bool wide, va_list *arguments) {
  if (conversion == 's') {
    for (const char *text = va_arg(*arguments, const char *); text && *text; text++) put_character(writer, *text);
  } else if (conversion == 'd') {
    long value = wide ? va_arg(*arguments, long) : va_arg(*arguments, int);
    if (value < 0) put_character(writer, '-');
    put_number(writer, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
  } else if (conversion == 'u' || conversion == 'x') {
    uint64_t value = wide ? va_arg(*arguments, unsigned long) : va_arg(*arguments, unsigned);
    put_number(writer, value, conversion == 'x' ? 16 : 10);
  } else {
    put_character(writer, conversion);
  }
}

static size_t format_list(char *text, size_t room, const char *format, va_list *arguments) {
  Writer writer = {text, 0, room};
  for (; *format; format++) {
    if (*format != '%') {
      put_character(&writer, *format);
      continue;
    }
    bool wide = format[1] == 'l' || format[1] == 'z';
    format += 1 + wide;
    put_field(&writer, *format, wide, arguments);
  }
  text[writer.length] = '\0';
  return writer.length;
}

size_t format_text(char *text, size_t room, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t length = format_list(text, room, format, &arguments);
  va_end(arguments);
  return length;
}

void debug_print(const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  size_t length = format_list(text, sizeof text, format, &arguments);
  va_end(arguments);
  RAW_SYSCALL(SYS_write, STDERR_FILENO, text, length);
}

void exit_now(int status) {
  for (;;) RAW_SYSCALL(SYS_exit_group, status);
}
