/* The stand-in's "GPU" is a second process. Device addresses are valid only there, and host
 * addresses only in the program, so a pointer followed on the wrong side crashes as it should. */
#pragma once

#include <stdint.h>

#define DEVICE_BASE ((uint64_t)0x2a0000000000)
#define DEVICE_SPAN ((uint64_t)1 << 38)
#define PAGE ((uint64_t)4096)
#define LARGEST_ARGUMENTS 4096

/* The descriptors that the GPU process is started with. */
enum { MEMORY_FD = 3, SOCKET_FD = 4 };

/* What the stand-in for NVRTC puts before a shared library to make a "CUBIN" of it. */
typedef struct {
  char magic[8];
  uint64_t size;
} ImageHeader;
#define IMAGE_MAGIC "standin"

typedef enum { OPEN_PAGES, CLOSE_PAGES, LOAD_MODULE, FIND_SYMBOL, READ_NUMBER, LAUNCH } RequestKind;

/* Each is answered with one uint64_t, except those about pages. */
typedef struct {
  RequestKind kind;
  uint64_t subject; /* an address, a module or a function */
  uint64_t count;   /* of bytes or groups */
  _Alignas(16) char data[LARGEST_ARGUMENTS];
} Request;
