# `make measure` times launch shapes on this GPU, and `make fit` fits the planner's weights to them.
MEASUREMENTS ?= results/h100/planner.txt.xz
PLANNER      := $(BUILD)/tools/planner
# Shapes of each path, for each case: those that the present weights rate best.
MEASURED_SHAPES ?= 20
DRAWN_CASES     := models kinds family mixed backward small slopes unaligned sheets large bytes odd any tight wild heavy huge layers
MEASURED_CASES  := $(addprefix configs/,resnet.json unet3d.json generative.json cliffs.json) \
                   $(DRAWN_CASES:%=$(PLANNER)/%.json)

$(PLANNER)/measure: $(call objects_of,tools/planner/measure_cuda.c) $(BUILD)/libtool.a
$(PLANNER)/fit: $(call objects_of,tools/planner/fit.c tools/planner/measurements.c)
$(PLANNER)/measure $(PLANNER)/fit: $(BUILD)/libinnorm.a $(SETTINGS)/link
	$(call say,LINK) $(LINK) $(filter %.o,$^) $(filter %/libtool.a,$^) $(BUILD)/libinnorm.a $(LIBRARIES) -o $@

$(PLANNER)/models.json: DRAW := 130 --seed 11 --megabytes 0.2 300
$(PLANNER)/kinds.json: DRAW := 110 --seed 12 --megabytes 1 60 --evenly
$(PLANNER)/mixed.json: DRAW := 90 --seed 15 --megabytes 2 20 --evenly --kinds 3
$(PLANNER)/family.json: DRAW := 130 --seed 13 --megabytes 0.25 200 --family
$(PLANNER)/backward.json: DRAW := 220 --seed 14 --megabytes 0.25 200 --backward
$(PLANNER)/small.json: DRAW := 260 --seed 16 --megabytes 0.05 40
$(PLANNER)/slopes.json: DRAW := 130 --seed 17 --megabytes 1 60 --backward --family
$(PLANNER)/unaligned.json: DRAW := 180 --seed 18 --megabytes 0.5 20 --evenly --unaligned
$(PLANNER)/sheets.json: DRAW := 320 --seed 19 --megabytes 1 20 --sheets
$(PLANNER)/large.json: DRAW := 110 --seed 20 --megabytes 15 150 --evenly --unaligned
$(PLANNER)/bytes.json: DRAW := 300 --seed 21 --megabytes 3 100 --evenly --also int8
$(PLANNER)/odd.json: DRAW := 520 --seed 22 --megabytes 3 100 --evenly --also int8 --unaligned
$(PLANNER)/any.json: DRAW := 1000 --seed 23 --megabytes 3.5 120 --any
$(PLANNER)/tight.json: DRAW := 1400 --seed 24 --megabytes 3.8 45 --any --also int8
$(PLANNER)/wild.json: DRAW := 2000 --seed 25 --megabytes 3.8 45 --wild
$(PLANNER)/heavy.json: DRAW := 6400 --seed 26 --megabytes 3.9 20 --wild --heavy
$(PLANNER)/huge.json: DRAW := 160 --seed 27 --megabytes 60 400
$(PLANNER)/layers.json: DRAW := 3000 --seed 28 --megabytes 1 80
$(PLANNER)/%.json: tools/planner/draw_shapes.py
	$(call say,DRAW) $< $(DRAW) > $@

# A run that fails leaves the old file.
.PHONY: measure fit
measure: $(PLANNER)/measure $(MEASURED_CASES)
	$< $(MEASURED_SHAPES) $(MEASURED_CASES) > $(PLANNER)/measured.txt
	xz -9e < $(PLANNER)/measured.txt > $(MEASUREMENTS)

fit: $(PLANNER)/fit $(MEASUREMENTS)
	xz -dc $(MEASUREMENTS) > $(PLANNER)/fitted.txt
	$< < $(PLANNER)/fitted.txt > $(PLANNER)/weights.c
	cp $(PLANNER)/weights.c kernels/cost/weights.c
