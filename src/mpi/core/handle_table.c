#include "mpi/core/handle_table.h"

// A slot's value never changes once its record is there, so a reader never follows another value's record.
typedef struct {
  Word value;
  Handle *handle;
} Slot;

typedef struct {
  size_t used, mask;
  Slot slots[];
} HandleTable;

enum { FIRST_CAPACITY = 256 };
static HandleTable *tables[HANDLE_KIND_COUNT];

INLINE Slot *slot_for(HandleTable *table, Word value) {
  for (size_t i = hash_step(0, (uint64_t)value) >> 32;; i++) {
    Slot *slot = &table->slots[i & table->mask];
    if (!__atomic_load_n(&slot->handle, __ATOMIC_ACQUIRE) || slot->value == value) return slot;
  }
}

inline Handle *handle_find(HandleKind kind, Word value) {
  HandleTable *table = __atomic_load_n(&tables[kind], __ATOMIC_ACQUIRE);
  if (!table) return NULL;
  Slot *slot = slot_for(table, value);
  Handle *handle = __atomic_load_n(&slot->handle, __ATOMIC_ACQUIRE);
  return slot->value == value ? handle : NULL;
}

// The old table is kept for readers that are still in it; all old tables together are smaller than the new one.
static HandleTable *grown(const HandleTable *old) {
  size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
  HandleTable *table = rs_private_alloc(sizeof(HandleTable) + capacity * sizeof(Slot));
  table->mask = capacity - 1;
  for (size_t i = 0; old && i <= old->mask; i++) {
    if (!old->slots[i].handle) continue;
    *slot_for(table, old->slots[i].value) = old->slots[i];
    table->used++;
  }
  return table;
}

Handle *handle_table_put(Handle *handle) {
  HandleTable *table = tables[handle->kind];
  if (!table || 2 * table->used > table->mask) {
    table = grown(table);
    __atomic_store_n(&tables[handle->kind], table, __ATOMIC_RELEASE);
  }
  Slot *slot = slot_for(table, handle->value);
  Handle *replaced = slot->handle;
  table->used += !replaced;
  slot->value = handle->value;
  __atomic_store_n(&slot->handle, handle, __ATOMIC_RELEASE);
  return replaced;
}

void handle_table_visit(HandleKind kind, void (*visit)(Handle *)) {
  const HandleTable *table = tables[kind];
  for (size_t i = 0; table && i <= table->mask; i++)
    if (table->slots[i].handle) visit(table->slots[i].handle);
}
