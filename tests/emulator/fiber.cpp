// makecontext enters a new stack once; after that the compiler's own setjmp and longjmp do the
// switching, since swapcontext would save the signal mask every time.
#include "fiber.h"

#include "guarded.h"

#include <ucontext.h>

namespace emulator {
namespace {

constexpr size_t STACK_BYTES = 128 << 10;

Fiber *starting, *starter;
void (*starting_entry)();

// The compiler forbids a longjmp in the function that holds the setjmp.
[[gnu::noinline]] void jump(void **resume_point) {
    __builtin_longjmp(resume_point, 1);
}

} // namespace

Fiber::~Fiber() {
    if (stack)
        guarded_free(stack, STACK_BYTES);
}

void Fiber::first_frame() {
    void (*entry)() = starting_entry;
    starting->switch_to(*starter);
    entry();
}

void Fiber::start(void (*entry)()) {
    // Stacks that all began at one page offset would compete for the same cache sets.
    static size_t stagger;
    stagger = (stagger + 320) % 4096;

    Fiber caller;
    ucontext_t context;
    stack = guarded_alloc(STACK_BYTES);
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = STACK_BYTES - stagger;
    makecontext(&context, first_frame, 0);
    starting = this;
    starter = &caller;
    starting_entry = entry;
    if (!__builtin_setjmp(caller.resume_point))
        setcontext(&context);
    starter = nullptr;
}

[[gnu::noinline]] void Fiber::switch_to(Fiber &next) {
    if (!__builtin_setjmp(resume_point))
        jump(next.resume_point);
}

} // namespace emulator
