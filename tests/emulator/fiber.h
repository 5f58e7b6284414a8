// A stack and a place to go on from. Switching makes no system call.
#ifndef EMULATOR_FIBER_H
#define EMULATOR_FIBER_H

namespace emulator {

class Fiber {
  public:
    Fiber() = default;
    Fiber(const Fiber &) = delete;
    Fiber &operator=(const Fiber &) = delete;
    ~Fiber();

    // Gives the fiber a stack of its own. `entry` starts at the first switch, and never returns.
    void start(void (*entry)());

    // Suspends this fiber, which must be the running one.
    void switch_to(Fiber &next);

  private:
    static void first_frame();

    void *resume_point[5] = {};
    void *stack = nullptr;
};

} // namespace emulator

#endif
