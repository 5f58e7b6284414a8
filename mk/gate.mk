# `make planted`: the tool with a slowdown planted in it, for scripts/gate-trial.sh.
PLANTED := $(BUILD)/tests/gate/planted
WRAPPED := innorm_plan_create innorm_workspace_size innorm_run

.PHONY: planted
planted test-programs: $(PLANTED)

$(PLANTED): $(call objects_of,src/main.c tests/gate/planted.c) $(BUILD)/libtool.a $(BUILD)/libinnorm.a $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o %.a,$^) $(WRAPPED:%=-Wl,--wrap=%) $(LIBRARIES) -o $@

# `make gate-chances`: how likely each verdict is, by simulation.
CHANCES    := $(BUILD)/tests/gate/chances
SIMULATION := $(call objects_of,tests/gate/simulation.c)

.PHONY: gate-chances
gate-chances: $(CHANCES)
	@$<

test-programs: $(CHANCES)
$(BUILD)/tests/test_compare: $(SIMULATION)

$(CHANCES): $(call objects_of,tests/gate/chances.c) $(SIMULATION) $(BUILD)/libtool.a $(BUILD)/libinnorm.a $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o %.a,$^) $(LIBRARIES) -o $@
