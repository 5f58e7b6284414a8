# `make fuzz` runs libFuzzer on each reader for FUZZ_SECONDS; `make fuzz-config` runs one. Corpora,
# and any input that fails, are kept in $(FUZZ).
FUZZ_SECONDS ?= 600
FUZZ_CC      ?= clang
FUZZ         := $(BUILD)/fuzz
FUZZERS      := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS   := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := kernels/problem.c src/tensor/dtype.c src/tensor/npy.c \
                $(filter-out src/base/version.c,$(call under,src/base src/config src/result src/gate src/report,%.c))

$(FUZZ)/%.c.o: %.c | $(NEED_CJSON)
	$(call say,CC) $(FUZZ_CC) $(filter-out -fopenmp,$(HOST_FLAGS)) $(FUZZ_FLAGS) -MMD -MP -c $< -o $@

$(FUZZ)/readers.a: $(FUZZ_SOURCES:%=$(FUZZ)/%.o)
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS:%=$(FUZZ)/fuzz_%): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.c.o $(FUZZ)/readers.a
	$(call say,LINK) $(FUZZ_CC) $(FUZZ_FLAGS) $^ $(DEPS_LIBRARIES) -lcjson -lm -o $@

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ)/fuzz_%
	@mkdir -p $(FUZZ)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=30 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* tests/fuzz/seeds/$*
