# The CUDA sources, compiled as C++ for the pretend GPU of tests/emulator/, and the tests that run
# them: one program to each tests/emulator/test_*.c or .cpp. No toolkit is needed.
EMULATED         := $(BUILD)/emulated
EMULATOR_FILES   := $(wildcard tests/emulator/*.c tests/emulator/*.cpp)
EMULATOR_TESTS   := $(filter tests/emulator/test_%,$(EMULATOR_FILES))
EMULATOR_SOURCES := $(filter-out $(EMULATOR_TESTS),$(EMULATOR_FILES)) kernels/innorm.c \
                    $(call under,kernels/cuda kernels/backward kernels/classic kernels/tuned,%.c %.cu)
EMULATOR_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(EMULATOR_TESTS)))
emulated_objects   = $(patsubst %,$(EMULATED)/%.o,$1)

ifeq ($(EMULATOR),0)
else ifneq ($(shell command -v $(firstword $(CXX))),)
TEST_PROGRAMS += $(EMULATOR_PROGRAMS)
else ifneq ($(filter test test-programs,$(MAKECMDGOALS)),)
$(info There is no $(CXX), so the tests that emulate the GPU kernels are left out.)
endif

# The stand-in headers come first, and so hide kernels/cuda/ptx.cuh. A misaligned access traps, as
# it does on a GPU. Checks on inlined locals are slow to compile; ASan still sees every tensor.
SLOW_EMULATED  := -fno-sanitize=null,object-size,pointer-overflow -fno-sanitize-address-use-after-scope
EMULATOR_FLAGS := -O1 -g1 $(WARNINGS) -Itests/emulator/include -Itests -Isrc -Ikernels $(DEPS_INCLUDES) \
                  -DINNORM_WITH_CUDA $(CPPFLAGS) -fPIC -MMD -MP \
                  $(if $(SANITIZERS),$(SANITIZERS) $(SLOW_EMULATED),-fsanitize=alignment -fsanitize-undefined-trap-on-error)
EMULATE_C   := $(CC) -std=c11 -D_GNU_SOURCE $(EMULATOR_FLAGS)
EMULATE_CXX := $(CXX) -std=c++17 -fno-strict-aliasing -Wno-unknown-pragmas $(EMULATOR_FLAGS)
SETTING_emulator := $(EMULATE_C) $(EMULATE_CXX) $(EMULATOR_SOURCES)

$(EMULATED)/%.c.o: %.c $(SETTINGS)/emulator | $(NEED_CJSON) $(NEED_CMOCKA)
	$(call say,CC) $(EMULATE_C) -c $< -o $@

$(EMULATED)/%.cpp.o: %.cpp $(SETTINGS)/emulator | $(NEED_CMOCKA)
	$(call say,CXX) $(EMULATE_CXX) $(FILE_FLAGS) -c $< -o $@

$(EMULATED)/%.cu.o: %.cu $(SETTINGS)/emulator
	$(call say,CXX) $(EMULATE_CXX) $(FILE_FLAGS) -x c++ -c $< -o $@

# AddressSanitizer would take a switch of stacks for an exception.
$(EMULATED)/tests/emulator/fiber.cpp.o: private FILE_FLAGS := -fno-sanitize=all

$(BUILD)/libemulated.a: $(call emulated_objects,$(EMULATOR_SOURCES))

# libemulated.a comes first, so that its members stand in for the real GPU code.
$(foreach s,$(EMULATOR_TESTS),$(eval $(BUILD)/$(basename $s): $(call emulated_objects,$s)))
$(EMULATOR_PROGRAMS): $(addprefix $(BUILD)/lib,emulated.a support.a tool.a innorm.a) $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(LIBRARIES) -lstdc++ -o $@
