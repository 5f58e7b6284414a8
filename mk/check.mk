# The host's element loops. Without traps or errno, their selects and square roots become vector
# code; without contraction, every instruction set generates the same data and the same reference.
$(BUILD)/src/tensor/%.c.o $(BUILD)/src/op/%.c.o $(BUILD)/src/check/%.c.o: private FILE_FLAGS := \
    -fno-trapping-math -fno-math-errno -ffp-contract=off
