#include "compute/cuda/loans.h"

#define ALIGNMENT 64
/* Pages grow fourfold from one to the other, so that few are needed and small jobs pin little. */
#define SMALLEST_PAGE ((gsize)256 << 10)
#define LARGE_PAGE ((gsize)64 << 20)

typedef struct {
  RvPinned *outward, *homeward; /* either may be NULL */
  CUdeviceptr card;
  gsize size, used, sent;
} Page;

#define EACH_PAGE(page, array)                                                                     \
  for (Page *page = (Page *)(array)->data; page < (Page *)(array)->data + (array)->len; page++)

void rv_loans_init(RvLoans *loans, RvDevice *device, CUstream stream) {
  *loans = (RvLoans){device, stream};
  g_mutex_init(&loans->mutex);
  for (int loan = 0; loan <= RV_LEND_BOTH; loan++)
    loans->pages[loan] = g_array_new(FALSE, FALSE, sizeof(Page));
}

static void clear_page(const RvLoans *loans, Page *page) {
  g_clear_pointer(&page->outward, rv_pinned_free);
  g_clear_pointer(&page->homeward, rv_pinned_free);
  if (page->card)
    rv_cuda()->MemFreeAsync(page->card, loans->stream);
}

void rv_loans_clear(RvLoans *loans) {
  for (int loan = 0; loan <= RV_LEND_BOTH; loan++) {
    EACH_PAGE (page, loans->pages[loan])
      clear_page(loans, page);
    g_array_unref(loans->pages[loan]);
  }
  g_mutex_clear(&loans->mutex);
}

static Page *add_page(RvLoans *loans, gsize size, RvLoan loan) {
  GArray *pages = loans->pages[loan];
  gsize usual = MIN(SMALLEST_PAGE << MIN(2 * pages->len, 16), LARGE_PAGE);
  Page page = {.size = (gsize)1 << g_bit_storage(MAX(size, usual) - 1)};
  gboolean pinned = (loan == RV_LEND_OUT || (page.outward = rv_pinned_new(page.size))) &&
                    (loan == RV_LEND_IN || (page.homeward = rv_pinned_new(page.size)));
  if (!rv_cuda_require(loans->device,
                       pinned ? rv_cuda()->MemAllocAsync(&page.card, page.size, loans->stream)
                              : CUDA_ERROR_OUT_OF_MEMORY,
                       "allocating memory")) {
    clear_page(loans, &page);
    return NULL;
  }
  g_array_append_val(pages, page);
  return &g_array_index(pages, Page, pages->len - 1);
}

static Page *find_page(RvLoans *loans, gsize size, RvLoan loan) {
  EACH_PAGE (page, loans->pages[loan])
    if (page->used + size <= page->size)
      return page;
  return add_page(loans, size, loan);
}

RvRoom rv_loans_take(RvLoans *loans, gsize size, RvLoan loan) {
  g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&loans->mutex);
  size = RV_ROUND_UP(size, ALIGNMENT);
  Page *page = rv_device_has_failed(loans->device) ? NULL : find_page(loans, size, loan);
  if (!page)
    return (RvRoom){0};
  gsize at = page->used;
  page->used += size;
  loans->lent += size;
  return (RvRoom){page->outward ? page->outward->memory + at : NULL, (char *)page->card + at,
                  page->homeward ? page->homeward->memory + at : NULL};
}

void rv_loans_send(RvLoans *loans) {
  for (int loan = 0; loan <= RV_LEND_BOTH; loan++)
    EACH_PAGE (page, loans->pages[loan]) {
      if (page->outward && page->used > page->sent)
        rv_cuda_require(loans->device,
                        rv_cuda()->MemcpyHtoDAsync(page->card + page->sent,
                                                   page->outward->memory + page->sent,
                                                   page->used - page->sent, loans->stream),
                        "copying to the GPU");
      page->sent = page->used;
    }
}

void rv_loans_fetch(RvLoans *loans) {
  for (int loan = 0; loan <= RV_LEND_BOTH; loan++)
    EACH_PAGE (page, loans->pages[loan])
      if (page->homeward && page->used > 0)
        rv_cuda_require(loans->device,
                        rv_cuda()->MemcpyDtoHAsync(page->homeward->memory, page->card, page->used,
                                                   loans->stream),
                        "copying from the GPU");
}

void rv_loans_reset(RvLoans *loans) {
  for (int loan = 0; loan <= RV_LEND_BOTH; loan++)
    EACH_PAGE (page, loans->pages[loan])
      page->used = page->sent = 0;
  loans->lent = 0;
}
