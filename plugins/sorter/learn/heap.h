/* Room for very many small items that all go at once. It is reused without fresh page faults, and
 * goes back to the system when freed, which malloc's does not. */
#pragma once

#include <glib.h>

typedef struct RvHeap RvHeap;

RvHeap *rv_heap_new(void);
void rv_heap_free(RvHeap *heap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RvHeap, rv_heap_free)

gpointer rv_heap_take(RvHeap *heap, gsize size);
/* Forgets the items, and keeps the room. */
void rv_heap_empty(RvHeap *heap);
