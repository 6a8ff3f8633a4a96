// types.c: builds nested datatypes, and works out for itself where their fields lie.
#include "data.h"
#include <stdio.h>

static const struct {
  MPI_Datatype handle;
  int size;
  const char *name;
} basics[BASICS] = {{MPI_CHAR, sizeof(char), "char"},    {MPI_SHORT, sizeof(short), "short"},
                    {MPI_INT, sizeof(int), "int"},       {MPI_LONG, sizeof(long), "long"},
                    {MPI_FLOAT, sizeof(float), "float"}, {MPI_DOUBLE, sizeof(double), "double"}};

enum { ALIGNMENT = 8 };

static int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

static Type *new_type(Step *step, const char *name, const Type *inner) {
  Type *type = step_alloc(step, sizeof *type);
  type->count = type->extent = 0;
  type->as_bytes = false;
  snprintf(type->name, sizeof type->name, "%.14s%s%.44s", name, inner ? " of " : "", inner ? inner->name : "");
  return type;
}

static void place(Type *type, const Type *inner, int offset, int copies) {
  for (int i = 0; i < copies; i++, offset += inner->extent)
    for (int f = 0; f < inner->count; f++)
      type->fields[type->count++] = (Field){offset + inner->fields[f].offset, inner->fields[f].basic};
  if (offset > type->extent) type->extent = offset;
}

static const Type *commit(Step *step, Type *type) {
  MPI_Type_commit(&type->handle);
  step_keep_datatype(step, type->handle);
  return type;
}

// MPI may pad a struct's extent as it likes, so it is always set.
static const Type *commit_resized(Step *step, Type *type, int extent) {
  MPI_Datatype unsized = type->handle;
  MPI_Type_create_resized(unsized, 0, type->extent = extent, &type->handle);
  MPI_Type_free(&unsized);
  return commit(step, type);
}

static const Type *commit_fields(Step *step, Type *type, int extent) {
  int lengths[MOST_FIELDS];
  MPI_Aint offsets[MOST_FIELDS];
  MPI_Datatype handles[MOST_FIELDS];
  for (int f = 0; f < type->count; f++)
    lengths[f] = 1, offsets[f] = type->fields[f].offset, handles[f] = basics[type->fields[f].basic].handle;
  MPI_Type_create_struct(type->count, lengths, offsets, handles, &type->handle);
  return commit_resized(step, type, extent);
}

const Type *type_basic(Step *step, Basic basic) {
  Type *type = new_type(step, basics[basic].name, NULL);
  type->handle = basics[basic].handle;
  type->extent = basics[basic].size;
  type->fields[type->count++] = (Field){0, basic};
  return type;
}

const Type *type_record(Step *step) {
  Type *type = new_type(step, "record", NULL);
  type->fields[type->count++] = (Field){offsetof(Record, small), SHORT};
  type->fields[type->count++] = (Field){offsetof(Record, real), DOUBLE};
  type->fields[type->count++] = (Field){offsetof(Record, whole), INT};
  return commit_fields(step, type, sizeof(Record));
}

const Type *type_double_int(Step *step) {
  Type *type = new_type(step, "double_int", NULL);
  type->handle = MPI_DOUBLE_INT;
  type->extent = 2 * sizeof(double);
  type->fields[type->count++] = (Field){0, DOUBLE};
  type->fields[type->count++] = (Field){sizeof(double), INT};
  return type;
}

static const Type *draw_nested(Step *step, int depth, int room);

static const Type *draw_struct(Step *step, int depth, int room) {
  Type *type = new_type(step, "struct", NULL);
  int members = between(&step->shared, 2, 3), lengths[3];
  MPI_Aint offsets[3];
  MPI_Datatype handles[3];
  for (int i = 0; i < members; i++) {
    lengths[i] = between(&step->shared, 1, 2);
    const Type *member = draw_nested(step, below(&step->shared, depth), room / 6);
    offsets[i] = round_up(type->extent, ALIGNMENT);
    handles[i] = member->handle;
    place(type, member, (int)offsets[i], lengths[i]);
  }
  MPI_Type_create_struct(members, lengths, offsets, handles, &type->handle);
  return commit_resized(step, type, round_up(type->extent, ALIGNMENT));
}

static const Type *draw_subarray(Step *step, const Type *inner) {
  Type *type = new_type(step, "subarray", inner);
  int sizes[2], parts[2], starts[2];
  for (int d = 0; d < 2; d++) {
    parts[d] = between(&step->shared, 1, 2 + d);
    starts[d] = below(&step->shared, 2);
    sizes[d] = starts[d] + parts[d] + below(&step->shared, 2);
  }
  for (int row = starts[0]; row < starts[0] + parts[0]; row++)
    place(type, inner, (row * sizes[1] + starts[1]) * inner->extent, parts[1]);
  type->extent = sizes[0] * sizes[1] * inner->extent;
  MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, inner->handle, &type->handle);
  return commit(step, type);
}

typedef enum { CONTIGUOUS, VECTOR, HVECTOR, INDEXED, HINDEXED, INDEXED_BLOCK, DUP, RESIZED, REPEATERS } Repeater;

static const Type *draw_repeated(Step *step, const Type *inner) {
  static const char *const names[] = {"contiguous", "vector",        "hvector", "indexed",
                                      "hindexed",   "indexed_block", "dup",     "resized"};
  Repeater how = below(&step->shared, REPEATERS);
  Type *type = new_type(step, names[how], inner);
  int blocks = how >= DUP ? 1 : between(&step->shared, 1, 3), length = how >= DUP ? 1 : between(&step->shared, 1, 2);
  int stride = length + (how == CONTIGUOUS ? 0 : below(&step->shared, 3)), lengths[3], places[3];
  bool backwards = how >= INDEXED && one_in(&step->shared, 2);
  MPI_Aint offsets[3];
  for (int i = 0; i < blocks; i++) {
    lengths[i] = how == INDEXED || how == HINDEXED ? between(&step->shared, 1, length) : length;
    places[i] = (backwards ? blocks - 1 - i : i) * stride;
    offsets[i] = (MPI_Aint)places[i] * inner->extent;
    place(type, inner, (int)offsets[i], lengths[i]);
  }
  MPI_Datatype old = inner->handle, *made = &type->handle;
  switch (how) {
  case CONTIGUOUS: MPI_Type_contiguous(blocks * length, old, made); break;
  case VECTOR: MPI_Type_vector(blocks, length, stride, old, made); break;
  case HVECTOR: MPI_Type_create_hvector(blocks, length, (MPI_Aint)stride * inner->extent, old, made); break;
  case INDEXED: MPI_Type_indexed(blocks, lengths, places, old, made); break;
  case HINDEXED: MPI_Type_create_hindexed(blocks, lengths, offsets, old, made); break;
  case INDEXED_BLOCK: MPI_Type_create_indexed_block(blocks, length, places, old, made); break;
  case DUP: MPI_Type_dup(old, made); break;
  default: MPI_Type_create_resized(old, 0, type->extent += ALIGNMENT, made);
  }
  return commit(step, type);
}

// No constructor repeats its parts more than six times, so the type has at most `room` fields.
static const Type *draw_nested(Step *step, int depth, int room) {
  if (depth == 0 || room < 6) return type_basic(step, below(&step->shared, BASICS));
  if (one_in(&step->shared, 3)) return draw_struct(step, depth, room);
  const Type *inner = draw_nested(step, depth - 1, room / 6);
  return one_in(&step->shared, 6) ? draw_subarray(step, inner) : draw_repeated(step, inner);
}

const Type *type_draw_typed(Step *step) {
  if (one_in(&step->shared, 8)) return one_in(&step->shared, 3) ? type_double_int(step) : type_record(step);
  const Type *type = draw_nested(step, below(&step->shared, 3), MOST_FIELDS);
  while (type->count > 1 && type->count * 6 <= MOST_FIELDS && one_in(&step->shared, 3))
    type = draw_repeated(step, type);
  return type;
}

const Type *type_draw(Step *step) {
  const Type *inner = type_draw_typed(step);
  if (!one_in(&step->shared, 4)) return inner;
  if (inner->count == 1) inner = type_record(step);
  Type *type = new_type(step, "bytes", inner);
  place(type, inner, 0, 1);
  type->as_bytes = true;
  MPI_Type_contiguous(type->extent, MPI_BYTE, &type->handle);
  return commit(step, type);
}

const Type *type_like(Step *step, const Type *type) {
  if (!one_in(&step->shared, 3) || type->as_bytes) return type;
  Type *like = new_type(step, "fields", type);
  int end = 0;
  for (; like->count < type->count; like->count++) {
    Basic basic = type->fields[like->count].basic;
    like->fields[like->count] = (Field){round_up(end, basics[basic].size), basic};
    end = like->fields[like->count].offset + basics[basic].size;
  }
  return commit_fields(step, like, round_up(end, ALIGNMENT));
}

static bool is_mixed(const Type *type) {
  for (int f = 1; f < type->count && !type->as_bytes; f++)
    if (basics[type->fields[f].basic].size != basics[type->fields[0].basic].size) return true;
  return false;
}

int draw_count(Step *step, const Type *type, int buffers) {
  int weight = type->count > type->extent / ALIGNMENT ? type->count : type->extent / ALIGNMENT;
  int most = MOST_VALUES / weight / buffers, in_one_fragment = 8000 / type->extent / step->comm.size;
  int count = draw_size(&step->shared, most);
  return DEFECT_LONG_MIXED_MESSAGE && is_mixed(type) && count > in_one_fragment ? in_one_fragment + !in_one_fragment
                                                                                : count;
}
