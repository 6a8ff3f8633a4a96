// effects.h: the vocabulary of the system-call table. An argument's effect is one function that names the memory which
// the kernel reads and writes through it. It runs before the call and again after it.
#pragma once
#include "runtime/process/effects/syscall_effects.h"

typedef enum {
  PHASE_BEFORE,  // ranges are checked
  PHASE_AFTER,   // what was written becomes defined
  PHASE_FAULTED, // the kernel answered EFAULT: the unmapped range is sought
} Phase;

typedef struct Argument Argument;
typedef struct {
  long number;
  const char *name;
  const long *args;
  const Argument *arguments, *argument; // all six, and the one whose effect is running
  Phase phase;
  long result; // 0 before the call
  const Site *site;
  bool reported; // one call draws one finding
  OfferedLengths *offered;
  size_t lengths_seen;
} SystemCall;

typedef void Effect(SystemCall *call, uintptr_t value);

struct Argument {
  const char *name; // NULL when the argument is unused
  Effect *effect;   // NULL for a plain number
  uint64_t fields;  // a bit for each byte of an element that must be defined; ALL_FIELDS for all, however many
  uint16_t unit;    // the size of an element
  uint8_t count;    // the number, from 1, of the argument that counts the elements; 0 for a single one
  uint8_t width;
};
#define ALL_FIELDS UINT64_MAX

typedef struct {
  const char *name;
  Argument arguments[6];
  // A call that has several forms picks the first whose `selector` argument, masked, equals its value.
  const struct Form *forms;
  uint8_t selector;
} Row;

typedef struct Form {
  uint32_t mask, value; // the last form has no mask, and so fits any call
  Argument arguments[6];
} Form;

const Row *syscall_row(long number); // NULL for an unknown call
void call_run_row(const Row *row, long number, const long args[6], Phase phase, long result, OfferedLengths *offered,
                  const Site *site);

// ---- What effects are made of; a null pointer is taken for an argument that was left out ----

void call_reads(SystemCall *call, uintptr_t start, size_t size);
void call_reads_fields(SystemCall *call, uintptr_t start, size_t size, uint64_t fields);
void call_writes(SystemCall *call, uintptr_t start, size_t room, size_t written);
// `length` is the room before the call, and afterwards what the kernel had to give, whether or not it fitted.
void call_writes_what_fits(SystemCall *call, uintptr_t start, uint32_t length);
bool call_peek(void *to, uintptr_t from, size_t size); // false if the memory is not there
size_t call_count(const SystemCall *call);             // of the running argument's elements

Effect effect_in, effect_out, effect_in_out, effect_filled, effect_if_positive, effect_if_interrupted;
Effect effect_text, effect_texts, effect_sized_by_pointer, effect_opaque;
Effect effect_vectors_in, effect_vectors_out, effect_address_in, effect_message_in, effect_message_out;
Effect effect_messages_in, effect_messages_out, effect_semaphores, effect_file_handle, effect_option;
Effect effect_poll, effect_descriptor_set, effect_node_set, effect_residency, effect_driver;
Effect effect_clone, effect_clone3, effect_queue_in, effect_queue_out, effect_submitted, effect_interface_list;
Effect effect_written, effect_remote_vectors, effect_ring_parameters, effect_ring_submitted, effect_mapped_file;
Effect effect_unmapped;

// ---- Rows ----

#define ARGUMENT_(name, effect, fields, unit, count) \
  { #name, effect, fields, unit, count, 8 }
#define INT(name) \
  { #name, NULL, 0, 0, 0, 4 }
#define SHORT(name) \
  { #name, NULL, 0, 0, 0, 2 }
#define LONG(name) \
  { #name, NULL, 0, 0, 0, 8 }
#define UNUSED \
  { NULL, NULL, 0, 0, 0, 0 }
#define BY(name, effect, count) ARGUMENT_(name, effect_##effect, 0, 1, count)
#define INT_BY(name, effect) \
  { #name, effect_##effect, 0, 0, 0, 4 }
#define TEXT(name) BY(name, text, 0)
// What the kernel does through it, if it uses it at all, is not described.
#define OPAQUE(name) \
  { #name, effect_opaque, 0, 0, 0, 0 }

#define IN(name, type) IN_ARRAY(name, type, 0)
#define OUT(name, type) OUT_ARRAY(name, type, 0)
#define IN_OUT(name, type) ARGUMENT_(name, effect_in_out, ALL_FIELDS, sizeof(type), 0)
#define IN_ARRAY(name, type, count) ARGUMENT_(name, effect_in, ALL_FIELDS, sizeof(type), count)
#define OUT_ARRAY(name, type, count) ARGUMENT_(name, effect_out, 0, sizeof(type), count)
#define FILLED(name, type, count) ARGUMENT_(name, effect_filled, 0, sizeof(type), count) // the result counts them
#define OUT_IF(name, type, condition) ARGUMENT_(name, effect_if_##condition, 0, sizeof(type), 0)

// For structures with padding, or with members that the kernel ignores.
#define FIELD(type, member) (((1ULL << sizeof(((type *)0)->member)) - 1) << offsetof(type, member))
#define IN_FIELDS(name, type, fields) ARGUMENT_(name, effect_in, fields, sizeof(type), 0)
#define IN_OUT_FIELDS(name, type, fields) ARGUMENT_(name, effect_in_out, fields, sizeof(type), 0)
#define IN_LOOSE(name, count) ARGUMENT_(name, effect_in, 0, 1, count) // bytes that need only be addressable

// For a Form.
// clang-format off
#define MASKED(mask, value, ...) {mask, value, {__VA_ARGS__}}
// clang-format on
#define WHEN(value, ...) MASKED(UINT32_MAX, value, __VA_ARGS__)
#define OTHERWISE(...) MASKED(0, 0, __VA_ARGS__)

extern const Form openat_forms[], ioctl_forms[], fcntl_forms[], futex_forms[], prctl_forms[], epoll_ctl_forms[],
    shmctl_forms[], semctl_forms[], msgctl_forms[], ptrace_forms[], seccomp_forms[], keyctl_forms[],
    io_uring_register_forms[];
