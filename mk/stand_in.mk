# A library that tests load in place of the driver's NVML.
$(BUILD)/tests/libnvml_stand_in.so: tests/stand_in/nvml.c $(SETTINGS)/c
	$(call say,CC) $(COMPILE_C) -shared $< -o $@

$(BUILD)/tests/test_conditions: | $(BUILD)/tests/libnvml_stand_in.so
