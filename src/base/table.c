#include "base/table.h"

enum { FIRST_BUCKETS = 64 };

static size_t bucket_of(const Table *table, const Keyed *record) {
  return hash_words(record->major, record->minor) & table->mask;
}

static void insert(Table *table, Keyed *record) {
  Keyed **bucket = &table->buckets[bucket_of(table, record)];
  record->next = *bucket;
  *bucket = record;
}

static void grow(Table *table) {
  Keyed **old = table->buckets;
  size_t old_size = old ? table->mask + 1 : 0, size = old ? 2 * old_size : FIRST_BUCKETS;
  table->buckets = NEW(Keyed *, size);
  table->mask = size - 1;
  for (size_t i = 0; i < old_size; i++)
    for (Keyed *record = old[i], *next; record; record = next) {
      next = record->next;
      insert(table, record);
    }
  rs_private_free(old);
}

void table_add(Table *table, Keyed *record, uint64_t major, uint64_t minor) {
  if (table->count++ >= table->mask / 2) grow(table); // in a large table, each collision is a cache miss
  record->major = major;
  record->minor = minor;
  insert(table, record);
}

void *table_add_new(Table *table, size_t size, uint64_t major, uint64_t minor) {
  Keyed *record = rs_private_alloc(size);
  table_add(table, record, major, minor);
  return record;
}

void table_remove(Table *table, Keyed *record) {
  Keyed **link = &table->buckets[bucket_of(table, record)];
  while (*link != record) link = &(*link)->next;
  *link = record->next;
  table->count--;
}

void *table_next(const Table *table, const Keyed *record) {
  if (record && record->next) return record->next;
  for (size_t i = record ? bucket_of(table, record) + 1 : 0; table->count && i <= table->mask; i++)
    if (table->buckets[i]) return table->buckets[i];
  return NULL;
}

void table_free(Table *table) {
  for (Keyed *record = table_next(table, NULL), *next; record; record = next) {
    next = table_next(table, record);
    rs_private_free(record);
  }
  rs_private_free(table->buckets);
  *table = (Table){0};
}
