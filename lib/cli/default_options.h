/* Options that come from elsewhere than the command line, where a mistake must not end the tool. */
#ifndef CLI_DEFAULT_OPTIONS_H
#define CLI_DEFAULT_OPTIONS_H

#include <rankpipe/buf.h>
#include <rankpipe/options.h>

/*
 * Takes the command's options, -q and -v from ARGV[1] on. At anything else, describes it in MISTAKE
 * and returns false; the options before it have then been set.
 */
bool rp_parse_default_options(const struct rp_command *command, int argc, char **argv,
                              struct rp_buf *mistake);

#endif
