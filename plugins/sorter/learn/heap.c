#include "sorter/learn/heap.h"

#include "compute/host.h"

/* Large enough that malloc always maps it. Only what is used of it takes memory. */
#define BLOCK_BYTES (64 << 20)
#define HUGE_PAGE (2 << 20)

struct RvHeap {
  GPtrArray *blocks;
  gsize block, used;
};

RvHeap *rv_heap_new(void) {
  RvHeap *heap = g_new0(RvHeap, 1);
  heap->blocks = g_ptr_array_new_with_free_func(g_aligned_free);
  return heap;
}

void rv_heap_free(RvHeap *heap) {
  g_ptr_array_unref(heap->blocks);
  g_free(heap);
}

gpointer rv_heap_take(RvHeap *heap, gsize size) {
  if (heap->used + size > BLOCK_BYTES)
    heap->block++, heap->used = 0;
  if (heap->block == heap->blocks->len)
    g_ptr_array_add(heap->blocks,
                    rv_prefer_huge_pages(g_aligned_alloc(1, BLOCK_BYTES, HUGE_PAGE), BLOCK_BYTES));
  heap->used += size;
  return (char *)heap->blocks->pdata[heap->block] + heap->used - size;
}

void rv_heap_empty(RvHeap *heap) { heap->block = heap->used = 0; }
