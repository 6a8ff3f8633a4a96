#include "data.h"

// From 0 to 127, so that every basic type holds a value, and all but `char` their sum, exactly.
static int value_of(uint64_t key, long index) {
  return (int)(((uint32_t)key * 0x2545f491U + (uint32_t)index) * 0x9e3779b1U >> 25);
}

static int combined(const Contents *contents, long index) {
  uint64_t key = contents->key + contents->first;
  int result = value_of(key, index), best = value_of(key, index & ~1L);
  for (int i = 1; i < contents->operands; i++) {
    int value = value_of(key + i, index), rival = value_of(key + i, index & ~1L);
    switch (contents->combined_by) {
    case SUM: result += value; break;
    case MAXIMUM: result = value > result ? value : result; break;
    case MINIMUM: result = value < result ? value : result; break;
    case EXCLUSIVE_OR: result ^= value; break;
    case LEFTMOST: break;
    case MAXIMUM_AND_PLACE:
      if (rival > best || (rival == best && value < result)) best = rival, result = value;
      break;
    }
  }
  return result;
}

static void store(void *place, Basic basic, int value) {
  switch (basic) {
  case CHAR: *(char *)place = (char)value; break;
  case SHORT: *(short *)place = (short)value; break;
  case INT: *(int *)place = value; break;
  case LONG: *(long *)place = value; break;
  case FLOAT: *(float *)place = (float)value; break;
  default: *(double *)place = value;
  }
}

static double load(const void *place, Basic basic) {
  switch (basic) {
  case CHAR: return *(const char *)place;
  case SHORT: return *(const short *)place;
  case INT: return *(const int *)place;
  case LONG: return (double)*(const long *)place;
  case FLOAT: return *(const float *)place;
  default: return *(const double *)place;
  }
}

Buffer buffer_unset(Step *step, const Type *type, int count) {
  return (Buffer){step_alloc(step, (size_t)count * type->extent), type, count};
}

Buffer buffer_filled(Step *step, const Type *type, int count, uint64_t key) {
  Buffer buffer = buffer_unset(step, type, count);
  fill(buffer, key);
  return buffer;
}

Buffer part_of(Buffer buffer, int first, int count) {
  return (Buffer){buffer.start + (size_t)first * buffer.type->extent, buffer.type, count};
}

void fill(Buffer buffer, uint64_t key) {
  const Type *type = buffer.type;
  long index = 0;
  for (int i = 0; i < buffer.count; i++, buffer.start += type->extent)
    for (const Field *field = type->fields; field < type->fields + type->count; field++)
      store(buffer.start + field->offset, field->basic, value_of(key, index++));
}

void verify(Step *step, Buffer buffer, Contents contents) {
  const Type *type = buffer.type;
  long index = (long)contents.skipped * type->count;
  uint64_t hash = 0;
  for (int i = 0; i < buffer.count; i++, buffer.start += type->extent)
    for (const Field *field = type->fields; field < type->fields + type->count; field++, index++) {
      double found = load(buffer.start + field->offset, field->basic);
      int wanted = contents.operands ? combined(&contents, index) : value_of(contents.key, index);
      if (found != wanted) require(step, false, "wrong data: value %ld is %g, not %d", index, found, wanted);
      hash = hash * 131 + (uint64_t)found;
    }
  step->script->checksum += mix(hash, contents.key); // a sum, since wildcards may match in any order
}

void expect(Step *step, Buffer buffer, Contents contents) { *APPEND(step->expected) = (Expected){buffer, contents}; }

void verify_expected(Step *step) {
  for (int i = 0; i < step->expected.count; i++)
    verify(step, step->expected.items[i].buffer, step->expected.items[i].contents);
  step->expected.count = 0;
}

uint64_t key_between(const Step *step, int from, int to) { return mix(mix(step->key, from), to); }
