# Rules for measuring, reporting on and checking runs, for GNU make 4.2 or later. See rankpipe.mk(7).
#
# A run is the directory NAME.run, or the file NAME.rp or NAME.rp.gz. From it come
#
#	NAME.report  NAME.waits  NAME.verdict  NAME.tree  NAME.html  NAME.prof.rp  NAME.sorted.rp.gz
#
# NAME.check compares it with its baseline, and NAME.accept makes it the baseline.
# check, accept, strong.scaling and weak.scaling work on all of $(RUNS).

rp_default_goal := $(.DEFAULT_GOAL)

BASELINE_DIR ?= baseline
CHECK_METRICS ?= time
MEASURE_LOCK ?= .rankpipe.lock
REPEATS ?= 1

# Text as one word of the shell. rp_file also keeps a leading - from being an option, and lets the
# shell expand a leading ~/.
rp_quote = '$(subst ','\'',$(1))'
rp_file = $(subst '~/,~/',$(call rp_quote,$(if $(filter -%,$(firstword $(1))),./)$(1)))
rp_target = $(call rp_file,$@)
rp_source = $(call rp_file,$<)
rp_hash := \#
rp_differ = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))

# Make splits a name at white space and expands wildcards in it, and would then read another file.
rp_one_word = $(if $(filter-out 1,$(words x$@x)),$(error '$@': make cannot handle white space in a name; rename the run))
rp_made_from = $(rp_one_word)$(if $(call rp_differ,$(notdir $<),$(notdir $(1))),\
	$(error '$@': make takes '$(1)' to mean '$<'; rename the run))

# The tools that were built or installed with this file, or else those on the PATH. The name of this
# file ends MAKEFILE_LIST, and may have spaces in it.
rp_beside := $(shell file=$(call rp_quote,$(MAKEFILE_LIST)); \
	until test -f "$$file" || test "$$file" = "$${file$(rp_hash)* }"; do file=$${file$(rp_hash)* }; done; \
	for bin in bin build/bin; do \
		(CDPATH= cd -- "$$(dirname -- "$$file")/../../$$bin" && test -e trace-diff && pwd) 2>/dev/null && break; \
	done)
RANKPIPE_BIN ?= $(rp_beside)
rp_tool = $(if $(RANKPIPE_BIN),$(call rp_file,$(RANKPIPE_BIN)/$(1)),$(1))

define rp_newline


endef

# $(call measure,LAUNCHER,PROGRAM) is the recipe for NAME.run. Make would keep the directory of a
# failed job, so the directory is renamed last. The first run is in it, the others in repeat-2 and so on.
define measure
$(rp_one_word)$(if $(3),$(error $@: put text that has a comma in a variable before passing it to measure))
@rm -rf $(rp_target) $(rp_target).partial && mkdir -p $(call rp_file,$(@D))
$(foreach rp_run,$(rp_repeats),$(call rp_in_turn,$(1) $(call rp_tool,trace-run) $(RUN_FLAGS) -o $(rp_run_dir) -- $(2))$(rp_newline))
@touch $(rp_target).partial && mv $(rp_target).partial $(rp_target)
endef
rp_run_dir = $(rp_target).partial$(if $(filter-out 1,$(rp_run)),/repeat-$(rp_run))
rp_repeats = $(or $(shell seq -- $(call rp_quote,$(strip $(REPEATS))) 2>/dev/null),\
	$(error REPEATS is '$(REPEATS)', but must be a number from 1))

# Jobs take turns, or they would slow each other down.
rp_in_turn = $(if $(MEASURE_LOCK),(flock 9 && ($(1)) 9>&- && flock -u 9) 9>$(call rp_file,$(MEASURE_LOCK)),$(1))

# The tools write a target only when it is complete, so it is enough to remove the old one first.
# Its flags are kept in a file beside it, to redo it when they change.
rp_note = $(@D)/.$(@F).flags
rp_begin = @rm -f $(rp_target) $(rp_target).partial $(call rp_file,$(rp_note))$(if $(strip $(1)), \
	&& printf '%s\n' $(call rp_quote,$(strip $(1))) >$(call rp_file,$(rp_note)))

# $(call rp_stale,RUN,FLAGS): a directory's own time does not show that a file in it was rewritten.
rp_stale = $(if $(and $(realpath $@),$(or \
	$(call rp_differ,$(strip $(2)),$(strip $(if $(realpath $(rp_note)),$(file <$(rp_note))))),\
	$(if $(and $(1),$(realpath $(1)/.)),$(shell find -L $(call rp_file,$(if $(filter /%,$(1)),,./)$(1)) -name '*.rp*' -newer $(rp_target))))),rp-always)

# Exit status 1 means that the tool found something; its report is complete.
rp_finding_is_fine = || { test $$? = 1 && test -s $(rp_target); }

# A trace has no stack records, so take the stacks halfway through it.
rp_moment = $$($(call rp_tool,trace-cat) $(rp_source) 2>/dev/null | grep -q '^stack' || echo --at 50%)

rp_make.sorted.rp.gz = $(call rp_tool,idtuple-normalize) $(rp_source) | $(call rp_tool,trace-sort) $(1) -o $(rp_target)
rp_make.prof.rp = $(call rp_tool,trace-fold) $(1) $(rp_source) -o $(rp_target)
rp_make.report = $(call rp_tool,thresh-report) $(1) $(rp_source) -o $(rp_target)
rp_make.waits = $(call rp_tool,wait-report) $(1) $(rp_source) -o $(rp_target)
rp_make.tree = $(call rp_tool,stack-merge) $(rp_moment) $(1) $(rp_source) -o $(rp_target)
rp_make.verdict = $(call rp_tool,deadlock-report) $(1) $(rp_source) -o $(rp_target) $(rp_finding_is_fine)
rp_make.html = $(call rp_tool,trace-plot) page $(1) $(rp_source) -o $(rp_target)

.SECONDEXPANSION:

# $(call rp_rule,TARGET'S SUFFIX,FLAGS' VARIABLE,RUN'S SUFFIX)
define rp_rule
%$(1): %$(3) $$$$(call rp_stale,$$$$*$(3),$$$$($(2)))
	$$(call rp_made_from,$$*$(3))$$(call rp_begin,$$($(2)))
	$$(call rp_make$(1),$$($(2)))
.PRECIOUS: %$(1)
endef
rp_rules = $(foreach rp_suffix,.run .rp .rp.gz,$(eval $(call rp_rule,$(1),$(2),$(rp_suffix))))

$(call rp_rules,.sorted.rp.gz,SORT_FLAGS)
$(call rp_rules,.prof.rp,FOLD_FLAGS)
$(call rp_rules,.report,REPORT_FLAGS)
$(call rp_rules,.waits,WAIT_FLAGS)
$(call rp_rules,.tree,TREE_FLAGS)
$(call rp_rules,.verdict,VERDICT_FLAGS)
$(call rp_rules,.html,PLOT_FLAGS)

strong.scaling weak.scaling: $$(addsuffix .prof.rp,$$(RUNS)) $$(call rp_stale,,$$(SCALING_FLAGS) $$(RUNS)) | rp-have-runs
	$(call rp_begin,$(SCALING_FLAGS) $(RUNS))
	$(call rp_tool,trace-diff) --scaling $(basename $@) $(SCALING_FLAGS) $(foreach rp_run,$(RUNS),$(call rp_file,$(rp_run).prof.rp)) -o $@

# The first run of a baseline is NAME.rp, and the others are in the directory NAME.repeats.
rp_baseline = $(call rp_file,$(BASELINE_DIR)/$*)

# Sets the shell's arguments to the profiles of all repeats of the run.
rp_profiles = $(call rp_made_from,$*.prof.rp)set -e; name=$(call rp_quote,$*); set -- $(rp_source); \
	tmp=$$(mktemp -d); trap 'rm -rf "$$tmp"' EXIT; \
	for run in $(call rp_file,$*.run)/repeat-*/; do \
		test -d "$$run" || continue; \
		set -- "$$@" "$$tmp/$$(basename "$$run").rp"; \
		$(call rp_tool,trace-fold) $(FOLD_FLAGS) "$$run" -o "$$tmp/$$(basename "$$run").rp"; \
	done; \
	if test -d $(call rp_file,$*.run) && test $$\# -lt $(words $(rp_repeats)); then \
		printf '%s.run was measured with REPEATS=%s; remove it, so that make measures it again\n' "$$name" $$\# >&2; exit 2; \
	fi

# All metrics are compared before any fails the check. With both goals, accepting comes first.
%.check: %.prof.rp rp-always | $$(if $$(filter accept $$*.accept,$$(MAKECMDGOALS)),$$*.accept)
	@$(rp_profiles); \
	test -e $(rp_baseline).rp || { printf '%s: there is no %s; make %s.accept makes it\n' "$$name" $(rp_baseline).rp "$$name" >&2; exit 2; }; \
	set -- --new "$$@" --base $(rp_baseline).rp; \
	for run in $(rp_baseline).repeats/*.rp; do test ! -e "$$run" || set -- "$$@" "$$run"; done; \
	status=0; for metric in $(foreach rp_metric,$(CHECK_METRICS),$(call rp_quote,$(rp_metric))); do \
		report=$$($(call rp_tool,trace-diff) --metric "$$metric" $(DIFF_FLAGS) "$$@") || status=$$?; \
		test -z "$$report" || printf '%s: %s\n\n' "$$name" "$$report"; \
		case $$report in REGRESSION*'too few to tell'*) \
			echo 'To tell a regression from noise, set REPEATS = 7 or more and accept a new baseline.' >&2;; \
		esac; \
	done; exit $$status

# Comparing a run with itself fails only if it is incomplete.
%.accept: %.prof.rp rp-always
	@$(rp_profiles); \
	for run; do $(call rp_tool,trace-diff) --metric $(call rp_quote,$(firstword $(CHECK_METRICS))) "$$run" "$$run" >/dev/null; done; \
	mkdir -p "$$(dirname $(rp_baseline).rp)"; rm -rf $(rp_baseline).repeats; \
	$(call rp_tool,trace-fold) --ranks --places none "$$1" -o $(rp_baseline).rp; \
	runs=$$#; shift; for run; do \
		mkdir -p $(rp_baseline).repeats; \
		$(call rp_tool,trace-fold) --ranks --places none "$$run" -o $(rp_baseline).repeats/"$$(basename "$$run")"; \
	done; \
	printf '%s: the baseline is now %s, of %s run%s\n' "$$name" $(rp_baseline).rp $$runs "$${1+s}"

check accept: $$(addsuffix .$$@,$$(RUNS)) rp-have-runs
rp-have-runs:
	$(if $(strip $(RUNS)),,$(error RUNS is empty; set it to the names of the runs))

.PHONY: check accept rp-always rp-have-runs
.PRECIOUS: %.run
.DELETE_ON_ERROR:
.DEFAULT_GOAL := $(rp_default_goal)
