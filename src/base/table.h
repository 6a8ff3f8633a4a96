// table.h: a hash table and a list of records that carry their own links, so that neither allocates for a record.
// Zeroed, each is empty. The caller does the locking.
#pragma once
#include "base/base.h"

#define RECORD_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// Make it the first member of a record.
typedef struct Keyed Keyed;
struct Keyed {
  Keyed *next;
  uint64_t major, minor;
};

typedef struct {
  Keyed **buckets;
  size_t mask, count;
} Table;

static inline void *table_find(const Table *table, uint64_t major, uint64_t minor) {
  Keyed *record = table->count ? table->buckets[hash_words(major, minor) & table->mask] : NULL;
  while (record && (record->major != major || record->minor != minor)) record = record->next;
  return record;
}

void table_add(Table *table, Keyed *record, uint64_t major, uint64_t minor);    // the key must be new
void *table_add_new(Table *table, size_t size, uint64_t major, uint64_t minor); // zeroed, for rs_private_free
void table_remove(Table *table, Keyed *record);
void *table_next(const Table *table, const Keyed *record); // in no particular order; the first for NULL
void table_free(Table *table);                             // and its records
#define EACH_IN_TABLE(type, each, table) \
  for (type *each = table_next(table, NULL); each; each = table_next(table, (const Keyed *)each))

typedef struct Link Link;
struct Link {
  Link *earlier, *later;
};

typedef struct {
  Link *first, *last;
} List;

static inline void list_append(List *list, Link *link) {
  *link = (Link){.earlier = list->last};
  *(list->last ? &list->last->later : &list->first) = link;
  list->last = link;
}

static inline void list_remove(List *list, Link *link) {
  *(link->earlier ? &link->earlier->later : &list->first) = link->later;
  *(link->later ? &link->later->earlier : &list->last) = link->earlier;
}

// Makes room for element number `count` of an array that began as NULL and grows by one at a time.
static inline void *with_room(void *array, size_t count, size_t size) {
  return count & (count - 1) ? array : rs_private_resize(array, (count ? 2 * count : 1) * size);
}
