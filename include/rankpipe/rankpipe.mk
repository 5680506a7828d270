# Rules from a run to what can be made of it, for GNU make 4.2 or later. See rankpipe.mk(7).
#
# A run is the directory NAME.run, or the file NAME.rp or NAME.rp.gz. From it come
#
#	NAME.sorted.rp.gz  NAME.prof.rp  NAME.report  NAME.tree  NAME.verdict  NAME.html
#
# NAME.check compares it with its baseline, and NAME.accept makes it the baseline.
# check and accept do so for all of $(RUNS).

rp_here := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
rp_default_goal := $(.DEFAULT_GOAL)

BASELINE_DIR ?= baseline
CHECK_METRICS ?= time
MEASURE_LOCK ?= .rankpipe.lock

# The tools that were built or installed with this file, or else those on the PATH.
RANKPIPE_BIN ?= $(abspath $(dir $(firstword \
	$(wildcard $(rp_here)../../bin/trace-diff $(rp_here)../../build/bin/trace-diff))))
rp_bin = $(if $(RANKPIPE_BIN),$(RANKPIPE_BIN)/)

# $(call measure,LAUNCHER,PROGRAM) is the recipe for NAME.run. Make would keep the directory of a
# failed job, so it gets its name last. Jobs take turns, or they would slow each other down.
define measure
$(if $(3),$(error $@: put text that has a comma in a variable before passing it to measure))
@rm -rf $@ $@.partial && mkdir -p $(@D)
$(call rp_in_turn,$(1) $(rp_bin)trace-run $(RUN_FLAGS) -o $@.partial -- $(2))
@touch $@.partial && mv $@.partial $@
endef
rp_in_turn = $(if $(MEASURE_LOCK),(flock 9 && ($(1)) 9>&- && flock -u 9) 9>$(MEASURE_LOCK),$(1))

# The tools write a target only when it is whole, so all that is left is to remove the old one
# first. Its flags are kept beside it, to redo it when they change.
rp_note = $(@D)/.$(@F).flags
rp_quote = '$(subst ','\'',$(1))'
rp_begin = @rm -f $@ $@.partial $(rp_note)$(if $(strip $(1)), && printf '%s\n' $(call rp_quote,$(strip $(1))) >$(rp_note))

# $(call rp_stale,RUN,FLAGS): a directory's own time does not show that a file in it was rewritten.
rp_differ = $(subst x$(1),,x$(2))$(subst x$(2),,x$(1))
rp_stale = $(if $(and $(wildcard $@),$(or \
	$(call rp_differ,$(strip $(2)),$(strip $(if $(wildcard $(rp_note)),$(file <$(rp_note))))),\
	$(if $(wildcard $(1)/.),$(shell find -L $(1) -name '*.rp*' -newer $@)))),rp-always)

# Exit status 1 is a finding, and the report of it is whole.
rp_finding_is_fine = || { test $$? = 1 && test -s $@; }

# A trace has no stacks but those of a moment.
rp_moment = $$($(rp_bin)trace-cat $< 2>/dev/null | grep -q '^stack' || echo --at 50%)

.SECONDEXPANSION:

# $(call rp_rules,SUFFIX): the rules for runs whose names end so.
define rp_rules
%.sorted.rp.gz: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(SORT_FLAGS))
	$$(call rp_begin,$$(SORT_FLAGS))
	$$(rp_bin)idtuple-normalize $$< | $$(rp_bin)trace-sort $$(SORT_FLAGS) -o $$@

%.prof.rp: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(FOLD_FLAGS))
	$$(call rp_begin,$$(FOLD_FLAGS))
	$$(rp_bin)trace-fold $$(FOLD_FLAGS) $$< -o $$@

%.report: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(REPORT_FLAGS))
	$$(call rp_begin,$$(REPORT_FLAGS))
	$$(rp_bin)thresh-report $$(REPORT_FLAGS) $$< -o $$@

%.tree: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(TREE_FLAGS))
	$$(call rp_begin,$$(TREE_FLAGS))
	$$(rp_bin)stack-merge $$(rp_moment) $$(TREE_FLAGS) $$< -o $$@

%.verdict: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(VERDICT_FLAGS))
	$$(call rp_begin,$$(VERDICT_FLAGS))
	$$(rp_bin)deadlock-report $$(VERDICT_FLAGS) $$< -o $$@ $$(rp_finding_is_fine)

%.html: %$(1) $$$$(call rp_stale,$$$$*$(1),$$$$(PLOT_FLAGS))
	$$(call rp_begin,$$(PLOT_FLAGS))
	$$(rp_bin)trace-plot page $$(PLOT_FLAGS) $$< -o $$@
endef
$(foreach suffix,.run .rp .rp.gz,$(eval $(call rp_rules,$(suffix))))

rp_baseline = $(BASELINE_DIR)/$*.rp

# All metrics are compared before any fails the check. With both goals, accepting comes first.
%.check: %.prof.rp rp-always | $$(if $$(filter accept $$*.accept,$$(MAKECMDGOALS)),$$*.accept)
	@test -e $(rp_baseline) || { echo "$*: there is no $(rp_baseline); make $*.accept makes it" >&2; exit 2; }
	@status=0; for metric in $(CHECK_METRICS); do \
		report=$$($(rp_bin)trace-diff --metric $$metric $(DIFF_FLAGS) $(rp_baseline) $<) || status=$$?; \
		test -z "$$report" || printf '%s: %s\n\n' $* "$$report"; \
	done; exit $$status

# Comparing a run with itself fails only if it is incomplete.
%.accept: %.prof.rp rp-always
	@$(rp_bin)trace-diff --metric $(firstword $(CHECK_METRICS)) $< $< >/dev/null
	@mkdir -p $(dir $(rp_baseline))
	$(rp_bin)trace-fold --ranks --places none $< -o $(rp_baseline)

check accept: $$(addsuffix .$$@,$$(RUNS)) rp-have-runs
rp-have-runs:
	$(if $(strip $(RUNS)),,$(error RUNS is empty, so there is nothing to check or accept))

.PHONY: check accept rp-always rp-have-runs
.PRECIOUS: %.run %.sorted.rp.gz %.prof.rp %.report %.tree %.verdict %.html
.DELETE_ON_ERROR:
.DEFAULT_GOAL := $(rp_default_goal)
