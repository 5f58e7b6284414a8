# The tool's core as a library, which a Python interpreter loads; see src/providers/python/host.h.
# It exports libinnorm too, so the Python package needs no other.
CORE_NAME   := libinnorm-bench.so
CORE        := $(BUILD)/lib/$(CORE_NAME)
CORE_INPUTS := $(BUILD)/src/cli/entry.c.o $(ARCHIVES) $(BUILD)/public/core-script $(SETTINGS)/link
LINK_CORE    = $(LINK) -shared $(filter %.o %.a,$^) -Wl,-z,nodelete,--version-script=$(BUILD)/public/core-script

# The installed one, and the package's, have cJSON beside them.
INSTALLED_CORE := $(BUILD)/install/$(CORE_NAME)

$(BUILD)/public/core-script: $(BUILD)/public/names
	@{ echo '{ global: innorm_bench_main;'; sed 's/$$/;/' $<; echo 'local: *; };'; } > $@

$(CORE): $(CORE_INPUTS)
	$(call say,LINK) $(LINK_CORE) $(LIBRARIES) -o $@

$(INSTALLED_CORE): $(CORE_INPUTS)
	$(call say,LINK) $(LINK_CORE) $(RPATH)'$$ORIGIN' $(filter-out $(RPATH)'$$ORIGIN%,$(LIBRARIES)) -Wl,-S -o $@

$(BUILD)/include/innorm_provider.h: src/providers/innorm_provider.h
	@mkdir -p $(@D) && cp $< $@

# What the program needs to take a plugin as its source.
PLUGIN_SUPPORT := $(CORE) $(BUILD)/include/innorm.h $(BUILD)/include/innorm_provider.h
all: $(PLUGIN_SUPPORT) $(INSTALLED_CORE)
test-programs: $(PLUGIN_SUPPORT)

# For setup.py: fills PACKAGE, the package's folder, with all that is not Python.
.PHONY: package
package: $(PLUGIN_SUPPORT) $(INSTALLED_CORE)
	@install -D -t "$$PACKAGE/lib" $(INSTALLED_CORE) $(wildcard .deps/lib/libcjson.so.1)
	@install -D -m 644 -t "$$PACKAGE/include" $(filter %.h,$^)
	@install -D -m 644 -t "$$PACKAGE/configs" configs/*.json

# An interpreter cannot load a library that was built with the sanitizers.
ifneq ($(SANITIZE),1)
TEST_PROGRAMS += tests/python/test_numpy.sh tests/python/test_torch.sh
endif
