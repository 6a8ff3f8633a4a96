// data.h: random datatypes, and data that any rank can predict from a key.
// Only the fields of a buffer are ever written or read. Its gaps and padding stay unset.
#pragma once
#include "script.h"

enum { MOST_FIELDS = 96, MOST_VALUES = 2000000 };

typedef enum { CHAR, SHORT, INT, LONG, FLOAT, DOUBLE, BASICS } Basic;

typedef struct {
  int offset;
  Basic basic;
} Field;

struct Type {
  MPI_Datatype handle;
  int extent; // its lower bound is 0
  int count;
  Field fields[MOST_FIELDS];
  bool as_bytes; // MPI sees only bytes, padding included
  char name[64];
};

// types.c. Types are committed, and last as long as the step. Those that are drawn are the same on all members.
const Type *type_basic(Step *step, Basic basic);
const Type *type_draw(Step *step);
const Type *type_draw_typed(Step *step);             // never as bytes
const Type *type_like(Step *step, const Type *type); // the same signature, perhaps in another layout
const Type *type_record(Step *step);                 // Record
const Type *type_double_int(Step *step);
int draw_count(Step *step, const Type *type, int buffers); // so that this many buffers fit in memory together

typedef struct {
  short small;
  double real;
  int whole;
} Record;

typedef struct {
  char *start;
  const Type *type;
  int count;
} Buffer;

typedef enum { SUM, MAXIMUM, MINIMUM, EXCLUSIVE_OR, LEFTMOST, MAXIMUM_AND_PLACE } Operator;

// The values of `key`, from element `skipped` on. With `operands`, those of key + first, key + first + 1, ... combined.
typedef struct {
  uint64_t key;
  int skipped, first, operands;
  Operator combined_by;
} Contents;

struct Expected {
  Buffer buffer;
  Contents contents;
};

// data.c
Buffer buffer_unset(Step *step, const Type *type, int count);
Buffer buffer_filled(Step *step, const Type *type, int count, uint64_t key);
Buffer part_of(Buffer buffer, int first, int count);
void fill(Buffer buffer, uint64_t key);
void verify(Step *step, Buffer buffer, Contents contents);
void expect(Step *step, Buffer buffer, Contents contents); // is verified when the step is due
void verify_expected(Step *step);
uint64_t key_between(const Step *step, int from, int to);

// The three arguments by which MPI takes a buffer.
#define DATA(buffer) (buffer).start, (buffer).count, (buffer).type->handle
