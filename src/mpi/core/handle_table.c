#include "mpi/core/handle_table.h"

// An entry's value never changes once its record is there, so a reader never follows another value's record.
typedef struct {
  Word value;
  Handle *handle;
} Entry;

typedef struct {
  size_t used, mask;
  Entry entries[];
} Table;

enum { FIRST_CAPACITY = 256 };
static Table *tables[HANDLE_KIND_COUNT];

static Entry *entry_for(Table *table, Word value) {
  for (size_t i = ((uint64_t)value * 0x9e3779b97f4a7c15U) >> 32;; i++) {
    Entry *entry = &table->entries[i & table->mask];
    if (!__atomic_load_n(&entry->handle, __ATOMIC_ACQUIRE) || entry->value == value) return entry;
  }
}

Handle *handle_find(HandleKind kind, Word value) {
  Table *table = __atomic_load_n(&tables[kind], __ATOMIC_ACQUIRE);
  if (!table) return NULL;
  Entry *entry = entry_for(table, value);
  Handle *handle = __atomic_load_n(&entry->handle, __ATOMIC_ACQUIRE);
  return entry->value == value ? handle : NULL;
}

// The old table is kept for readers that are still in it; all old tables together are smaller than the new one.
static Table *grown(const Table *old) {
  size_t capacity = old ? 2 * (old->mask + 1) : FIRST_CAPACITY;
  Table *table = rs_private_alloc(sizeof(Table) + capacity * sizeof(Entry));
  table->mask = capacity - 1;
  for (size_t i = 0; old && i <= old->mask; i++) {
    if (!old->entries[i].handle) continue;
    *entry_for(table, old->entries[i].value) = old->entries[i];
    table->used++;
  }
  return table;
}

Handle *handle_table_put(Handle *handle) {
  Table *table = tables[handle->kind];
  if (!table || 2 * table->used > table->mask) {
    table = grown(table);
    __atomic_store_n(&tables[handle->kind], table, __ATOMIC_RELEASE);
  }
  Entry *entry = entry_for(table, handle->value);
  Handle *replaced = entry->handle;
  table->used += !replaced;
  entry->value = handle->value;
  __atomic_store_n(&entry->handle, handle, __ATOMIC_RELEASE);
  return replaced;
}

void handle_table_visit(HandleKind kind, void (*visit)(Handle *)) {
  const Table *table = tables[kind];
  for (size_t i = 0; table && i <= table->mask; i++)
    if (table->entries[i].handle) visit(table->entries[i].handle);
}
