# Reports on stored runs, and gates a fresh one. RANKPIPE is the installation and MPIRUN the launcher.
include $(RANKPIPE)/include/rankpipe/rankpipe.mk

RUNS = heat
RUN_FLAGS = -z
CHECK_METRICS = calls bytes
REPORT_FLAGS = --threshold 5
BASELINE_DIR = kept

reports: profile.report trace.sorted.rp.gz trace.prof.rp trace.tree hang.verdict hang.html

heat.run:
	$(call measure,$(MPIRUN) -n 3,$(HEAT))
