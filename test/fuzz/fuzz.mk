# Read after GNUmakefile by run.sh, with a BUILD and CFLAGS of its own.

FUZZ_LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/fuzzers/%: $(BUILD)/obj/test/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(FUZZ_LINK)

$(BUILD)/fuzzers/%: $(BUILD)/obj/cmd/%.o $(BUILD)/obj/test/fuzz/tool.o $(LIBRARY)
	@mkdir -p $(@D)
	$(FUZZ_LINK)

$(BUILD)/obj/cmd/%.o: ALL_CFLAGS += -Dmain=tool_main -Wno-missing-prototypes
$(BUILD)/fuzzers/trace-cat: LIBS += $(if $(HAVE_DW),-ldw -lelf) $(if $(HAVE_YAJL),-lyajl) $(OTF2_LIBS)

.SECONDARY:
