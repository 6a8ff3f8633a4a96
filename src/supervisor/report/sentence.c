#include "supervisor/report/sentence.h"
#include "supervisor/base/memory.h"
#include <float.h>
#include <inttypes.h>

void put_rounded_size(FILE *out, uint64_t bytes) {
  static const char *const units[] = {"KB", "MB", "GB", "TB"};
  if (bytes < 1024) {
    fprintf(out, "%" PRIu64 " byte%s", bytes, plural(bytes));
    return;
  }
  size_t unit = 0;
  double size = (double)bytes / 1024;
  for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++) size /= 1024;
  fprintf(out, "%.*f %s", size < 10, size, units[unit]);
}

static void put_bytes(FILE *out, int64_t bytes) { fprintf(out, "%" PRId64 " byte%s", bytes, plural(bytes)); }

// "an 8-byte", "an 11-byte", "an 18000-byte": the article goes by how the number is spoken.
static const char *article_for(uint64_t number) {
  while (number >= 1000) number /= 1000;
  return number == 11 || number == 18 || number == 8 || number / 10 == 8 || number / 100 == 8 ? "an" : "a";
}

// The words before an object's name, as in "an address 4 bytes after ".
static void put_relation(FILE *out, int64_t offset, uint64_t size) {
  if (offset == 0 || (uint64_t)offset == size) {
    fputs(offset ? "the first byte after " : "the start of ", out);
    return;
  }
  bool inside = (uint64_t)offset < size;
  fputs("an address ", out);
  put_bytes(out, (int64_t)(offset < 0 ? -(uint64_t)offset : inside ? (uint64_t)offset : offset - size));
  fputs(offset < 0 ? " before " : inside ? " into " : " after ", out);
}

static void put_block(FILE *out, const Place *place, bool freed, const char *noun) {
  put_relation(out, (int64_t)(place->address - place->start), place->size);
  fprintf(out, "%s %" PRIu64 "-byte %s", freed ? "a freed" : article_for(place->size), place->size, noun);
}

static bool variable_at(Symbols *symbols, const Place *place, NamedVariable *variable) {
  if (place->kind == PLACE_STATIC) return symbols_static_variable(symbols, place->code, variable);
  return place->kind == PLACE_STACK &&
         symbols_stack_variable(symbols, place->code, (int64_t)(place->address - place->start), variable);
}

static void put_variable(FILE *out, Symbols *symbols, const Place *place) {
  bool on_stack = place->kind == PLACE_STACK;
  NamedVariable variable;
  if (variable_at(symbols, place, &variable)) {
    put_relation(out, (int64_t)variable.offset, variable.size);
    fprintf(out, "the %" PRIu64 "-byte %s variable '%s'", variable.size, on_stack ? "stack" : "static", variable.name);
    return;
  }
  const SourceFrame *frames;
  size_t count = symbols_frames(symbols, place->code, &frames);
  const char *owner = on_stack ? frames[count - 1].name : frames->module ? lbasename(frames->module) : NULL;
  fputs(on_stack ? "an address in the stack frame" : "an address in the static data", out);
  fprintf(out, " of %s", owner ?: on_stack ? "a running function" : "the program");
}

static bool is_automatic(const Fields *fields) { return fields->terms && fields->terms->is_automatic; }

static void put_place(FILE *out, Symbols *symbols, const Fields *fields) {
  const Place *place = fields->place;
  switch (place->kind) {
  case PLACE_HEAP: put_block(out, place, false, is_automatic(fields) ? "automatic array" : "heap block"); break;
  case PLACE_FREED: put_block(out, place, true, "heap block"); break;
  case PLACE_WINDOW: put_block(out, place, false, "window"); break;
  case PLACE_DEVICE: put_block(out, place, false, "device allocation"); break;
  case PLACE_PINNED: put_block(out, place, false, "pinned allocation"); break;
  case PLACE_MANAGED: put_block(out, place, false, "managed allocation"); break;
  case PLACE_DEVICE_FREED: put_block(out, place, true, "GPU allocation"); break;
  case PLACE_STACK:
  case PLACE_STATIC: put_variable(out, symbols, place); break;
  case PLACE_DEAD_STACK: fputs("an address in a stack frame that has ended", out); break;
  case PLACE_UNMAPPED:
    fprintf(out, "address 0x%" PRIx64 " (%s)", place->address,
            !place->address               ? "a null pointer"
            : place->address < NULL_REACH ? "an offset from a null pointer"
            : place->size                 ? "in no heap block"
                                          : "not mapped");
    break;
  case PLACE_NONE:
  case PLACE_MAPPED: fprintf(out, "address 0x%" PRIx64, place->address); break;
  }
}

static bool put_number(FILE *out, char form, int64_t number) {
  switch (form) {
  case 'n': fprintf(out, "%" PRId64, number); return true;
  case 'x': fprintf(out, "0x%" PRIx64, number); return true;
  case 'b': put_bytes(out, number); return true;
  case 'p': put_rounded_size(out, number); return true;
  case 'r': fprintf(out, "rank %" PRId64, number); return true;
  case 's': fputs(plural(number), out); return true;
  default: return false;
  }
}

// An argument such as 1.0000000000000002 is out of range only by its last digit.
static void put_real(FILE *out, double value) {
  char text[32];
  snprintf(text, sizeof text, "%g", value);
  double shown = strtod(text, NULL);
  fprintf(out, "%.*g", shown != value && (shown == 1 || shown == -1) ? DBL_DECIMAL_DIG : 6, value);
}

static void put_calculation(FILE *out, const Fields *fields, size_t index) {
  size_t next = index + 1;
  for (const char *at = fields->texts[index]; *at; at++) {
    if (*at != '#' || next >= fields->number_count) {
      putc(*at, out);
      continue;
    }
    union {
      int64_t bits;
      double wide;
      float narrow;
    } operand = {fields->numbers[next++]};
    put_real(out, fields->numbers[index] == sizeof(float) ? operand.narrow : operand.wide);
  }
}

// `name` is what stands between the braces.
static bool put_field(FILE *out, Symbols *symbols, const char *name, size_t length, const Fields *fields) {
  size_t index = length == 2 ? (size_t)(name[1] - '0') : 0;
  NamedVariable variable;
  if (starts_with(name, "place}")) put_place(out, symbols, fields);
  else if (starts_with(name, "block}")) fputs(is_automatic(fields) ? "an automatic array" : "a heap block", out);
  else if (starts_with(name, "array}") && fields->terms) fputs(fields->terms->array ?: "the array", out);
  else if (starts_with(name, "element}") && fields->terms) fputs(fields->terms->element ?: "an element", out);
  else if (starts_with(name, "rank}")) put_number(out, 'r', fields->rank);
  else if (length > 2) return false;
  else if (*name == 't' && index < fields->text_count) fputs(fields->texts[index], out);
  else if (*name == 'c' && index < fields->text_count) put_calculation(out, fields, index);
  else if (*name != 'v') return index < fields->number_count && put_number(out, *name, fields->numbers[index]);
  else if (variable_at(symbols, fields->place, &variable)) fprintf(out, "variable '%s'", variable.name);
  else fputs("a variable", out);
  return true;
}

char *sentence_fill(Symbols *symbols, const char *form, const Fields *fields) {
  char *sentence;
  size_t size;
  FILE *out = open_memstream(&sentence, &size);
  for (const char *at = form; *at; at++) {
    const char *end = *at == '{' ? strchr(at, '}') : NULL;
    if (end && put_field(out, symbols, at + 1, end - at - 1, fields)) at = end;
    else putc(*at, out);
  }
  fclose(out);
  return sentence;
}
