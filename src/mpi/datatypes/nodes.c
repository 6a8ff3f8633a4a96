#include "mpi/datatypes/nodes.h"
#include "mpi/core/world.h"

Datatype *datatype_hold(Datatype *type) {
  if (type && !type->name) count_add(&type->references, 1);
  return type;
}

__attribute__((noinline)) static void destroy(Datatype *type) {
  for (size_t i = 0; i < type->member_count; i++) datatype_drop(type->members[i].type);
  rs_private_free(type->flat);
  rs_private_free(type);
}

void datatype_drop(Datatype *type) {
  if (type && !type->name && count_add(&type->references, -1) == 0) destroy(type);
}

Datatype *node_new(size_t members, int64_t repeats, int64_t stride) {
  Datatype *node = rs_private_alloc(sizeof(Datatype) + members * sizeof(Member));
  *node = (Datatype){
      .repeats = repeats, .stride = stride, .member_count = members, .members = (Member *)(node + 1), .references = 1};
  return node;
}

Datatype *node_basic(const char *name, unsigned basic_id, BasicClass basic_class, int64_t size) {
  Datatype *node = node_new(0, 1, 0);
  node->name = name;
  node->basic_id = (uint16_t)basic_id;
  node->basic_class = basic_class;
  node->size = node->extent = node->data_end = size;
  node->dense = true;
  node->uniform = node;
  signature_compute(node);
  return node;
}

// Members that hold no data count only towards the extent, which the library tells.
static void drop_empty_members(Datatype *node) {
  size_t kept = 0;
  for (size_t i = 0; i < node->member_count; i++) {
    Member member = node->members[i];
    if (node->repeats > 0 && member.count > 0 && member.type->size > 0) node->members[kept++] = member;
    else datatype_drop(member.type);
  }
  node->member_count = kept;
}

Datatype *node_finish(Datatype *node) {
  drop_empty_members(node);
  node->dense = true;
  for (size_t i = 0; i < node->member_count; i++) {
    const Member *member = &node->members[i];
    Range span = datatype_span(member->type, member->count, (uintptr_t)member->offset);
    int64_t start = (int64_t)span.start, end = (int64_t)(span.start + span.size);
    node->dense &= datatype_is_one_run(member->type, member->count) && (i == 0 || start == node->data_end);
    node->data_start = i ? smaller(node->data_start, start) : start;
    node->data_end = i ? larger(node->data_end, end) : end;
    node->uniform = i == 0 || node->uniform == member->type->uniform ? member->type->uniform : NULL;
    node->scattered |= member->type->scattered;
    node->size += member->count * member->type->size;
  }
  if (node->member_count && node->repeats > 1) {
    int64_t reach = (node->repeats - 1) * node->stride;
    node->dense &= node->stride == node->size;
    *(reach < 0 ? &node->data_start : &node->data_end) += reach;
    node->size *= node->repeats;
  }
  node->lower = node->data_start;
  node->extent = node->data_end - node->data_start;
  signature_compute(node);
  return node;
}
