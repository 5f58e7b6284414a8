#include "guarded.h"

#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

// Present only under AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void *, size_t);

static const size_t PAGE = sysconf(_SC_PAGESIZE);

static size_t whole_pages(size_t bytes) {
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

void *guarded_alloc(size_t bytes) {
    size_t open = whole_pages(bytes);
    char *map = static_cast<char *>(mmap(nullptr, open + 2 * PAGE, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (map == MAP_FAILED || mprotect(map + PAGE, open, PROT_READ | PROT_WRITE) != 0) {
        perror("emulator: cannot map memory");
        abort();
    }
    return map + PAGE + open - bytes;
}

void guarded_free(void *memory, size_t bytes) {
    // A stack that was abandoned in mid-call still has its frames' red zones.
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(memory, bytes);
    size_t open = whole_pages(bytes);
    munmap(static_cast<char *>(memory) + bytes - open - PAGE, open + 2 * PAGE);
}
