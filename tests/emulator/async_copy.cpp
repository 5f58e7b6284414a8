#include "grid.h"

#include <algorithm>

namespace emulator {

void start_copy(void *to, const void *from, size_t bytes) {
    if ((uintptr_t(to) | uintptr_t(from)) % bytes)
        abort_launch("a misaligned asynchronous copy");
    memset(to, 0xff, bytes); // the old contents may go at any moment from now on
    pending_copies().push_back({to, from, bytes});
}

void commit_copies() {
    pending_copies().push_back({});
}

void await_copies(int groups_left_pending) {
    std::vector<AsyncCopy> &copies = pending_copies();
    auto groups = std::count_if(copies.begin(), copies.end(), [](auto &copy) { return !copy.to; });
    auto copy = copies.begin();
    for (; groups > groups_left_pending; ++copy) {
        if (copy->to)
            memcpy(copy->to, copy->from, copy->bytes);
        else
            groups--;
    }
    copies.erase(copies.begin(), copy);
}

} // namespace emulator
