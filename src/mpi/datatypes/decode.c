// Builds a datatype's tree from what MPI_Type_get_contents says of it, however and wherever the type was made.
#include "mpi/core/handles.h"
#include "mpi/datatypes/nodes.h"

// Integers, addresses and large counts are separate lists. A large-count constructor puts all of its sizes and
// displacements in the third, in the order that the others would have.
typedef struct {
  int combiner;
  MPI_Count integer_count, address_count, large_count, type_count;
  int *integers;
  MPI_Aint *addresses;
  MPI_Count *larges;
  MPI_Datatype *handles;
  Datatype **types;
  size_t next_integer, next_address, next_large;
} Contents;

// Part of one of those lists.
typedef struct {
  const void *start;
  bool is_wide;
} List;

static int64_t item(List list, int64_t index) {
  return list.is_wide ? ((const int64_t *)list.start)[index] : ((const int *)list.start)[index];
}

static List take_integers(Contents *contents, int64_t count) {
  List list = {contents->integers + contents->next_integer, false};
  contents->next_integer += (size_t)count;
  return list;
}

static List take_counts(Contents *contents, int64_t count) {
  if (!contents->large_count) return take_integers(contents, count);
  List list = {contents->larges + contents->next_large, true};
  contents->next_large += (size_t)count;
  return list;
}

static List take_addresses(Contents *contents, int64_t count) {
  if (contents->large_count) return take_counts(contents, count);
  List list = {contents->addresses + contents->next_address, true};
  contents->next_address += (size_t)count;
  return list;
}

static void read_envelope(MPI_Datatype handle, Contents *c) {
#if MPI_VERSION >= 4
  REAL(MPI_Type_get_envelope_c)
  (handle, &c->integer_count, &c->address_count, &c->large_count, &c->type_count, &c->combiner);
#else
  int integers = 0, addresses = 0, types = 0;
  REAL(MPI_Type_get_envelope)(handle, &integers, &addresses, &types, &c->combiner);
  c->integer_count = integers, c->address_count = addresses, c->type_count = types;
#endif
}

static bool is_predefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
         combiner == MPI_COMBINER_F90_INTEGER;
}

bool datatype_is_predefined(MPI_Datatype handle) {
  Contents contents = {0};
  read_envelope(handle, &contents);
  return is_predefined(contents.combiner);
}

int64_t datatype_ingredients(MPI_Datatype handle) {
  Contents contents = {0};
  read_envelope(handle, &contents);
  return contents.type_count;
}

int datatype_combiner(MPI_Datatype handle) {
  Contents contents = {0};
  read_envelope(handle, &contents);
  return contents.combiner;
}

static void read_contents(MPI_Datatype handle, Contents *c) {
  c->integers = NEW(int, c->integer_count + 1);
  c->addresses = NEW(MPI_Aint, c->address_count + 1);
  c->larges = NEW(MPI_Count, c->large_count + 1);
  c->handles = NEW(MPI_Datatype, c->type_count + 1);
  c->types = NEW(Datatype *, c->type_count + 1);
#if MPI_VERSION >= 4
  REAL(MPI_Type_get_contents_c)
  (handle, c->integer_count, c->address_count, c->large_count, c->type_count, c->integers, c->addresses, c->larges,
   c->handles);
#else
  REAL(MPI_Type_get_contents)
  (handle, (int)c->integer_count, (int)c->address_count, (int)c->type_count, c->integers, c->addresses, c->handles);
#endif
  for (MPI_Count i = 0; i < c->type_count; i++)
    c->types[i] =
        i && c->handles[i] == c->handles[i - 1] ? datatype_hold(c->types[i - 1]) : datatype_decode(c->handles[i]);
}

static void free_contents(Contents *c) {
  for (MPI_Count i = 0; i < c->type_count; i++) {
    if (!c->types[i]->name) REAL(MPI_Type_free)(&c->handles[i]);
    datatype_drop(c->types[i]);
  }
  void *lists[] = {c->integers, c->addresses, c->larges, c->handles, (void *)c->types};
  for (size_t i = 0; i < COUNT_OF(lists); i++) rs_private_free(lists[i]);
}

// Takes over the reference to the member's type.
static Datatype *repeated(int64_t repeats, int64_t stride, Member member) {
  Datatype *node = node_new(1, repeats, stride);
  node->members[0] = member;
  return node_finish(node);
}

static Datatype *decode_vector(Contents *contents, bool in_bytes) {
  Datatype *old = contents->types[0];
  List shape = take_counts(contents, 2);
  int64_t stride = in_bytes ? item(take_addresses(contents, 1), 0) : item(take_counts(contents, 1), 0) * old->extent;
  Datatype *node = repeated(item(shape, 0), stride, (Member){0, item(shape, 1), datatype_hold(old)});
  node->scattered |= in_bytes;
  return node;
}

// Even an index may be the distance between two allocations, divided by the extent.
static Datatype *decode_blocks(Contents *contents, bool in_bytes, bool one_length) {
  int64_t count = item(take_counts(contents, 1), 0);
  List lengths = take_counts(contents, one_length ? 1 : count);
  List offsets = in_bytes ? take_addresses(contents, count) : take_counts(contents, count);
  Datatype *node = node_new((size_t)count, 1, 0);
  for (int64_t i = 0; i < count; i++) {
    Datatype *old = contents->types[contents->combiner == MPI_COMBINER_STRUCT ? i : 0];
    node->members[i] = (Member){item(offsets, i) * (in_bytes ? 1 : old->extent), item(lengths, one_length ? 0 : i),
                                datatype_hold(old)};
  }
  node->scattered = true;
  return node_finish(node);
}

// `count` copies of `inner`, `step` bytes apart, from index `first` on. Takes over the reference.
static Datatype *along_dimension(Datatype *inner, int64_t step, int64_t first, int64_t count) {
  if (inner->extent == step) return repeated(1, 0, (Member){first * step, count, inner});
  return repeated(count, step, (Member){first * step, 1, inner});
}

static Datatype *decode_subarray(Contents *contents) {
  int64_t dimensions = item(take_integers(contents, 1), 0);
  List sizes = take_counts(contents, dimensions), subsizes = take_counts(contents, dimensions);
  List starts = take_counts(contents, dimensions);
  bool c_order = item(take_integers(contents, 1), 0) == MPI_ORDER_C;
  Datatype *type = datatype_hold(contents->types[0]);
  for (int64_t i = 0, step = type->extent; i < dimensions; i++) {
    int64_t d = c_order ? dimensions - 1 - i : i;
    type = along_dimension(type, step, item(starts, d), item(subsizes, d));
    step *= item(sizes, d);
  }
  return dimensions ? type : repeated(0, 0, (Member){0, 0, type});
}

// The blocks of a dimension of `size` that fall to process `place` of `processes`, dealt in turn; the last may be
// short.
static Datatype *dealt_blocks(Datatype *inner, int64_t step, int64_t size, int64_t block, int64_t place,
                              int64_t processes) {
  int64_t first = place * block, cycle = processes * block, reach = larger(size - first, 0);
  int64_t whole = reach / cycle + (reach % cycle >= block), rest = reach % cycle >= block ? 0 : reach % cycle;
  Datatype *node = node_new(2, 1, 0);
  Datatype *one_block = along_dimension(datatype_hold(inner), step, first, block);
  node->members[0] = (Member){0, 1, repeated(whole, cycle * step, (Member){0, 1, one_block})};
  node->members[1] = (Member){0, 1, along_dimension(inner, step, first + whole * cycle, rest)};
  return node_finish(node);
}

static Datatype *decode_darray(Contents *contents) {
  List head = take_integers(contents, 3);
  int64_t rank = item(head, 1), dimensions = item(head, 2);
  List sizes = take_counts(contents, dimensions), distributions = take_integers(contents, dimensions);
  List blocks = take_integers(contents, dimensions), grid = take_integers(contents, dimensions);
  bool c_order = item(take_integers(contents, 1), 0) == MPI_ORDER_C;
  Datatype *type = datatype_hold(contents->types[0]);
  for (int64_t i = 0, step = type->extent; i < dimensions; i++) {
    int64_t d = c_order ? dimensions - 1 - i : i, size = item(sizes, d), processes = item(grid, d), place = rank;
    for (int64_t later = d + 1; later < dimensions; later++) place /= item(grid, later); // the grid is row-major
    int64_t block = item(blocks, d);
    if (item(distributions, d) == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG)
      block = item(distributions, d) == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + processes - 1) / processes;
    type = dealt_blocks(type, step, size, larger(block, 1), place % processes, processes);
    step *= size;
  }
  return dimensions ? type : repeated(0, 0, (Member){0, 0, type});
}

static Datatype *decode_contents(Contents *contents) {
  switch (contents->combiner) {
  case MPI_COMBINER_DUP:
  case MPI_COMBINER_RESIZED: return repeated(1, 0, (Member){0, 1, datatype_hold(contents->types[0])});
  case MPI_COMBINER_CONTIGUOUS:
    return repeated(1, 0, (Member){0, item(take_counts(contents, 1), 0), datatype_hold(contents->types[0])});
  case MPI_COMBINER_VECTOR: return decode_vector(contents, false);
  case MPI_COMBINER_HVECTOR: return decode_vector(contents, true);
  case MPI_COMBINER_INDEXED: return decode_blocks(contents, false, false);
  case MPI_COMBINER_INDEXED_BLOCK: return decode_blocks(contents, false, true);
  case MPI_COMBINER_HINDEXED:
  case MPI_COMBINER_STRUCT: return decode_blocks(contents, true, false);
  case MPI_COMBINER_HINDEXED_BLOCK: return decode_blocks(contents, true, true);
  case MPI_COMBINER_SUBARRAY: return decode_subarray(contents);
  case MPI_COMBINER_DARRAY: return decode_darray(contents);
  default:
    rs_incomplete("a datatype has a constructor that ranksan does not know, so its buffers were not checked");
    return node_finish(node_new(0, 1, 0));
  }
}

Datatype *datatype_decode(MPI_Datatype handle) {
  Datatype *known = datatype_of(handle);
  if (known) return datatype_hold(known);
  Contents contents = {0};
  read_envelope(handle, &contents);
  MPI_Count size = 0, lower = 0, extent = 0;
  if (is_predefined(contents.combiner)) {
    REAL(MPI_Type_size_x)(handle, &size);
    return unknown_basic(size);
  }
  read_contents(handle, &contents);
  Datatype *type = decode_contents(&contents);
  free_contents(&contents);
  REAL(MPI_Type_get_extent_x)(handle, &lower, &extent);
  type->lower = lower;
  type->extent = extent;
  return type;
}
