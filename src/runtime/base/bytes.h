// bytes.h: the runtime's own string routines. The build includes this first in every file of the runtime.
// libc's routines change vector registers, and the ones that the runtime exports check their caller. The labels send
// every call elsewhere, those that the compiler makes up too.
#pragma once
#include <stddef.h>

#define OWN_ROUTINE(name) __asm__("own_" #name) __attribute__((visibility("hidden"), nothrow))
void *memcpy(void *restrict, const void *restrict, size_t) OWN_ROUTINE(memcpy);
void *memmove(void *, const void *, size_t) OWN_ROUTINE(memmove);
void *memset(void *, int, size_t) OWN_ROUTINE(memset);
void *memchr(const void *, int, size_t) OWN_ROUTINE(memchr);
void *memmem(const void *, size_t, const void *, size_t) OWN_ROUTINE(memmem);
int memcmp(const void *, const void *, size_t) OWN_ROUTINE(memcmp);
size_t strlen(const char *) OWN_ROUTINE(strlen);
size_t strnlen(const char *, size_t) OWN_ROUTINE(strnlen);
int strcmp(const char *, const char *) OWN_ROUTINE(strcmp);
int strncmp(const char *, const char *, size_t) OWN_ROUTINE(strncmp);
char *strchr(const char *, int) OWN_ROUTINE(strchr);
char *strrchr(const char *, int) OWN_ROUTINE(strrchr);
