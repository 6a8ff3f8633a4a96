// memory.h: allocation that cannot fail (libiberty's), growing arrays and maps.
#pragma once
#include "record/hash.h"
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 // or libiberty declares one that clashes with glibc's
#include <libiberty/libiberty.h>
#include <libiberty/splay-tree.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// Arrays that only this grows have room up to the next power of two, so they need no capacity of their own.
static inline void *room_for_one_more(void *items, size_t count, size_t item_size) {
  return count & (count - 1) ? items : xrealloc(items, (count ? 2 * count : 1) * item_size);
}
#define APPEND(items, count, ...) \
  do { \
    (items) = room_for_one_more(items, count, sizeof *(items)); \
    (items)[count] = (__VA_ARGS__); \
    (count)++; \
  } while (0)

// From a 64-bit key to a pointer. `release` may be NULL.
typedef splay_tree Map;
static inline Map map_new(splay_tree_delete_value_fn release) {
  return splay_tree_new(splay_tree_compare_pointers, NULL, release);
}
static inline void map_put(Map map, uint64_t key, void *value) { splay_tree_insert(map, key, (splay_tree_value)value); }
static inline void *map_get(Map map, uint64_t key) {
  splay_tree_node node = splay_tree_lookup(map, key);
  return node ? (void *)node->value : NULL;
}

// A map as a set. Returns whether the key is new.
static inline bool set_add(Map set, uint64_t key) {
  bool is_new = !map_get(set, key);
  if (is_new) map_put(set, key, set);
  return is_new;
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number) { return hash_words(hash, number); }
