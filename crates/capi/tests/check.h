// The tests' assertion, for C and C++. NDEBUG does not turn it off.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(...)                                                              \
  do {                                                                          \
    if (!(__VA_ARGS__)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      exit(1);                                                                  \
    }                                                                           \
  } while (0)
