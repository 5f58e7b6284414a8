# `make measure` times launch shapes on this GPU, and `make fit` fits the planner's weights to them.
MEASURE := $(BUILD)/tools/planner/measure

$(MEASURE): $(call objects_of,tools/planner/measure_cuda.c) $(BUILD)/libtool.a $(BUILD)/libinnorm.a $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o %.a,$^) $(LIBRARIES) -o $@
