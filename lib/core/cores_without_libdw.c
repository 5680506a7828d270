/* Takes the place of the reader of core files in a build that cannot unwind stacks. */
#include <rankpipe/diag.h>

#include "import/import.h"

#ifndef RP_HAVE_LIBDW
bool
rp_import_core(struct rp_import *import)
{
	return rp_error(
	    "%s: cannot read a core file: built without libdw; install libdw-dev and build again",
	    import->path);
}
#endif
