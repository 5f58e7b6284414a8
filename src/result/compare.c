#include "result/compare.h"

const char *change_name(enum change change) {
    static const char *const names[CHANGE_COUNT] = {
        [CHANGE_BROKEN] = "no longer right",
        [CHANGE_SLOWER] = "slower",
        [CHANGE_MISSING] = "missing",
        [CHANGE_NOISY] = "too noisy",
        [CHANGE_FASTER] = "faster",
        [CHANGE_NEW] = "new",
        [CHANGE_SAME] = "same",
    };
    return names[change];
}
