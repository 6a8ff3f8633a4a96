// Seeded random datatypes: their trees must name the bytes that MPI_Pack reads, in its order, and their signatures
// must match exactly when the lists of their basic types do. Built with src/mpi/datatypes, and runs without ranksan.
#include "../../unit/expect.h"
#include "mpi/core/handles.h"
#include "mpi/core/world.h"
#include "mpi/datatypes/signature.h"

enum { ROUNDS = 1500, DEPTH = 3, MOST = 3, SPACE = 1 << 22, MAX_ELEMENTS = 1 << 16 };

// ---- Stand-ins for the runtime and the core ----

void *real_functions[FUNCTION_COUNT];
static Handle records[128];
static size_t record_count;

World world;
void *rs_private_alloc(size_t size) { return calloc(1, size); }
void *rs_private_resize(void *memory, size_t size) { return realloc(memory, size); }
void rs_private_free(void *memory) { free(memory); }
void rs_incomplete(const char *why) { EXPECT_THAT(false, "%s", why); }

Handle *handle_find(HandleKind kind, Word value) {
  for (size_t i = 0; i < record_count; i++)
    if (records[i].kind == kind && records[i].value == value) return &records[i];
  return NULL;
}

Handle *handle_adopt(HandleKind kind, Word value, const char *constant) {
  records[record_count] = (Handle){.kind = kind, .value = value, .constant = constant};
  return &records[record_count++];
}

static void find_real_functions(void) {
#define USE(function) real_functions[ID_##function] = (void *)P##function
  USE(MPI_Type_size), USE(MPI_Type_size_x), USE(MPI_Type_get_extent_x), USE(MPI_Type_free);
  USE(MPI_Type_get_envelope), USE(MPI_Type_get_contents);
#if MPI_VERSION >= 4
  USE(MPI_Type_get_envelope_c), USE(MPI_Type_get_contents_c);
#endif
}

// ---- Random types ----

static int between(int low, int high) {
  static unsigned short seed[3] = {7, 8, 9};
  return low + (int)(nrand48(seed) % (high - low + 1));
}

static void release(MPI_Datatype type) {
  if (!datatype_is_predefined(type)) MPI_Type_free(&type);
}

static MPI_Datatype random_array(MPI_Datatype old, bool distributed) {
  int dimensions = between(1, 2), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, ranks = 1;
  int sizes[2], parts[2], starts[2], kinds[2], blocks[2], grid[2];
  MPI_Datatype type;
  for (int d = 0; d < dimensions; d++) {
    sizes[d] = between(3, 7), parts[d] = between(1, sizes[d]), starts[d] = between(0, sizes[d] - parts[d]);
    kinds[d] = between(0, 1) ? MPI_DISTRIBUTE_CYCLIC : MPI_DISTRIBUTE_BLOCK;
    blocks[d] = kinds[d] == MPI_DISTRIBUTE_CYCLIC && between(0, 1) ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
    ranks *= grid[d] = between(1, 2);
  }
  if (distributed)
    MPI_Type_create_darray(ranks, between(0, ranks - 1), dimensions, sizes, kinds, blocks, grid, order, old, &type);
  else MPI_Type_create_subarray(dimensions, sizes, parts, starts, order, old, &type);
  return type;
}

static MPI_Datatype random_type(int depth) {
  const MPI_Datatype leaves[] = {MPI_INT, MPI_FLOAT, MPI_CHAR, MPI_DOUBLE, MPI_SHORT_INT, MPI_2INT};
  if (!depth) return leaves[between(0, 5)];
  int count = between(1, MOST), length = between(1, 2), lengths[MOST], indices[MOST], shape = between(0, 10);
  MPI_Aint offsets[MOST];
  MPI_Datatype type, olds[MOST];
  for (int i = 0; i < MOST; i++) {
    lengths[i] = between(i == 0, 2), indices[i] = between(-4, 6), offsets[i] = 8L * between(-8, 16);
    olds[i] = random_type(shape >= 9 ? 0 : between(0, depth - 1));
  }
  switch (shape) {
  case 0: MPI_Type_contiguous(count, olds[0], &type); break;
  case 1: MPI_Type_vector(count, length, 2 * indices[0], olds[0], &type); break; // Open MPI 4.1 misreads -1 bytes
  case 2: MPI_Type_create_hvector(count, length, offsets[0], olds[0], &type); break;
  case 3: MPI_Type_indexed(count, lengths, indices, olds[0], &type); break;
  case 4: MPI_Type_create_hindexed(count, lengths, offsets, olds[0], &type); break;
  case 5: MPI_Type_create_indexed_block(count, length, indices, olds[0], &type); break;
  case 6: MPI_Type_create_struct(count, lengths, offsets, olds, &type); break;
  case 7: MPI_Type_create_resized(olds[0], offsets[0], 8L * between(1, 12), &type); break;
#if MPI_VERSION >= 4
  case 8:
    MPI_Type_create_struct_c(2, (MPI_Count[]){length, 1}, (MPI_Count[]){offsets[0], offsets[1]}, olds, &type);
    break;
#else
  case 8: MPI_Type_dup(olds[0], &type); break;
#endif
  default: type = random_array(olds[0], shape == 10);
  }
  for (int i = 0; i < MOST; i++) release(olds[i]);
  return type;
}

// ---- Comparisons ----

static unsigned char memory[SPACE], packed[SPACE], gathered[SPACE], visits[SPACE];
static unsigned char *const base = memory + SPACE / 2;

static bool gather(Range run, void *used) {
  memcpy(gathered + *(size_t *)used, (const void *)run.start, run.size);
  *(size_t *)used += run.size;
  for (size_t i = 0; i < run.size; i++)
    visits[run.start + i - (uintptr_t)memory] |= 1 + (visits[run.start + i - (uintptr_t)memory] & 1);
  return true;
}

// The flat list must name the same runs, in any order.
static void compare_flat(Datatype *type, int count, unsigned char *seen, Range span) {
  static unsigned char by_tree[SPACE];
  Runs runs;
  StridedRun room;
  size_t used = 0;
  memcpy(by_tree, seen, span.size);
  memset(seen, 0, span.size);
  EXPECT(datatype_runs(type, count, (uintptr_t)base, &runs, &room));
  for (int64_t copy = 0; copy < runs.copies; copy++)
    for (const StridedRun *run = runs.list; run < runs.list + runs.length; run++)
      for (int64_t i = 0; i < (int64_t)run->count; i++)
        gather((Range){runs.base + copy * runs.extent + run->offset + i * run->stride, run->size}, &used);
  EXPECT_EQUAL(used, count * type->size);
  EXPECT(memcmp(by_tree, seen, span.size) == 0);
}

static void compare_bytes(MPI_Datatype handle, Datatype *type, int count) {
  int position = 0;
  size_t used = 0;
  Range span = datatype_span(type, count, (uintptr_t)base);
  unsigned char *seen = visits + (span.start - (uintptr_t)memory);
  MPI_Pack(base, count, handle, packed, SPACE, &position, MPI_COMM_SELF);
  datatype_each_run(type, count, (uintptr_t)base, gather, &used);
  EXPECT_EQUAL(used, position);
  EXPECT(memcmp(packed, gathered, used) == 0);
  EXPECT(seen[0] && seen[span.size - 1] && !seen[-1] && !seen[span.size]);
  EXPECT_EQUAL(datatype_overlaps_itself(type, count), memchr(seen, 3, span.size) != NULL);
  int probe = between(0, (int)span.size - 1);
  EXPECT_EQUAL(datatypes_overlap(type, count, (uintptr_t)base, datatype_of(MPI_BYTE), 1, span.start + probe),
               seen[probe] != 0);
  compare_flat(type, count, seen, span);
  memset(seen, 0, span.size);
}

typedef struct {
  int count;
  MPI_Datatype basics[MAX_ELEMENTS];
} Elements;

static bool list_elements(uintptr_t address, const Datatype *basic, int64_t count, void *context) {
  Elements *list = context;
  const Handle *record = records;
  (void)address;
  while (record->type != basic) record++;
  while (count-- > 0 && list->count < MAX_ELEMENTS) list->basics[list->count++] = (MPI_Datatype)record->value;
  return true;
}

static Signature signature_of_list(const Elements *list, int count) {
  static int ones[MAX_ELEMENTS];
  static MPI_Aint nowhere[MAX_ELEMENTS];
  MPI_Datatype flat;
  for (int i = 0; i < count; i++) ones[i] = 1;
  MPI_Type_create_struct(count, ones, nowhere, list->basics, &flat);
  Datatype *type = datatype_decode(flat);
  Signature signature = signature_of(type, 1);
  datatype_drop(type);
  MPI_Type_free(&flat);
  return signature;
}

static void compare_signatures(const Datatype *type, int count) {
  static Elements list;
  list.count = 0;
  datatype_each_element(type, count, 0, list_elements, &list);
  EXPECT(signatures_equal(signature_of_list(&list, list.count), signature_of(type, count)));
  int prefix = between(1, list.count), changed = between(0, prefix - 1);
  EXPECT_EQUAL(signature_match(signature_of_list(&list, prefix), type, count), SIGNATURES_MATCH);
  EXPECT_EQUAL(signature_match(signature_of(type, count + 1), type, count), SIGNATURE_TOO_LONG);
  list.basics[changed] = list.basics[changed] == MPI_INT ? MPI_FLOAT : MPI_SIGNED_CHAR;
  EXPECT_EQUAL(signature_match(signature_of_list(&list, prefix), type, count), SIGNATURES_DIFFER);
}

static void large_counts_stay_small(void) {
  MPI_Datatype record, many;
  MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &record);
  MPI_Type_vector(1000000000, 1, 2, record, &many);
  Datatype *one = datatype_decode(record), *all = datatype_decode(many);
  EXPECT(signatures_equal(signature_of(all, 3), signature_of(one, 3000000000)));
  EXPECT_EQUAL(signature_match(signature_of(one, 1999999999), all, 2), SIGNATURES_MATCH);
  EXPECT_TEXT(datatype_describe(all, 1).text, "1000000000 x {MPI_DOUBLE, 2 x MPI_INT}");
  EXPECT_TEXT(signature_describe(signature_of(datatype_of(MPI_2INT), 2)).text, "4 x MPI_INT");
  MPI_Type_free(&record);
  MPI_Type_free(&many);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  find_real_functions();
  datatypes_start();
  for (size_t i = 0; i < SPACE; i++) memory[i] = (unsigned char)between(0, 255);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Datatype handle = random_type(DEPTH);
    MPI_Type_commit(&handle);
    Datatype *type = datatype_decode(handle);
    compare_bytes(handle, type, between(1, 3));
    compare_signatures(type, between(1, 2));
    datatype_drop(type);
    MPI_Type_free(&handle);
  }
  large_counts_stay_small();
  return MPI_Finalize();
}
