/* Finds the probe, and sets the variables that load it into a program. */
#ifndef RUN_ENVIRONMENT_H
#define RUN_ENVIRONMENT_H

/* The path of NAME, which is relative to the directory of this program. The caller frees it. */
char *rp_installed_file(const char *name);

/* A name for LD_PRELOAD that holds while this process lives; or NULL, with an error printed. */
char *rp_find_probe(void);

void rp_preload_probe(const char *probe, const char *map_path);

/* What to execute for the program with this NAME. Removes RP_PROGRAM_VARIABLE; call it before exec.
 */
const char *rp_take_program_path(const char *name);

#endif
