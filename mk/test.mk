# One cmocka program to each tests/test_*.c or .cu, linked with tests/support/ and all but main.
TEST_FILES      := $(filter-out $(OWN_RULE_SOURCES),$(wildcard tests/test_*.c tests/test_*.cu))
TEST_SOURCES    := $(call usable,$(TEST_FILES))
SUPPORT_SOURCES := $(filter-out $(OWN_RULE_SOURCES),$(call usable,$(call under,tests/support,%.c %.cu)))
CMOCKA_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(TEST_SOURCES)))
TEST_PROGRAMS   += $(CMOCKA_PROGRAMS)
SETTING_support := $(SUPPORT_SOURCES)

$(BUILD)/tests/%.o: private FILE_FLAGS := -Itests
$(call objects_of,$(call under,tests,%.c %.cu)): | $(NEED_CMOCKA)

$(BUILD)/libsupport.a: $(call objects_of,$(SUPPORT_SOURCES)) $(SETTINGS)/support

$(foreach s,$(TEST_SOURCES),$(eval $(BUILD)/$(basename $s): $(call objects_of,$s)))
$(CMOCKA_PROGRAMS): $(BUILD)/libsupport.a $(ARCHIVES) $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(LIBRARIES) -o $@

# They start first, so that the others run beside them.
LONGEST := %/test_random_cases %/test_torch.sh %/test_numpy.sh

.PHONY: test test-programs
test-programs: $(PROGRAM) $(TEST_PROGRAMS)

test: test-programs
	@INNORM_BENCH=$(PROGRAM) LEFT_OUT='$(filter-out $(TEST_SOURCES),$(TEST_FILES))' \
	    scripts/run-tests.sh $(filter $(LONGEST),$(TEST_PROGRAMS)) $(filter-out $(LONGEST),$(sort $(TEST_PROGRAMS)))
