/* The names of the libraries that come with the system, the compiler and MPI. */
#include "calltree/system_code.h"

static const char *const modules[] = {
    [RP_LANGUAGE_RUNTIME] =
        "libc.so* libc-2* libm.so* libm-2* libmvec* libpthread* librt.so* librt-2* libdl.so* "
        "libdl-2* ld-linux* ld-2* [vdso] libstdc++.so* libc++.so* libc++abi* libgcc_s* "
        "libgfortran* libquadmath* libifcore* libimf.so* libsvml.so* libintlc* libflang*",
    [RP_THREAD_RUNTIME] = "libgomp* libomp.so* libomp-* libiomp* libnvomp* libcraymp* libtbb.so*",
    [RP_MPI_LIBRARY] =
        "libmpi.so* libmpi_* libmpich* libmpifort* libmpicxx* libopen-pal* libopen-rte* mca_* "
        "libmca_* libpmi* libevent* libucs.so* libucp.so* libuct* libfabric* libpsm* libcuda.so* "
        "libhsa-runtime*",
    [RP_PROBE_CODE] = "librankpipe-probe*",
};

enum rp_code_owner
rp_code_owner_of(struct rp_str module)
{
	module = rp_str_basename(module);
	for (enum rp_code_owner owner = RP_LANGUAGE_RUNTIME; owner <= RP_PROBE_CODE; owner++)
		if (rp_str_among(module, modules[owner]))
			return owner;
	return RP_USER_CODE;
}

bool
rp_is_python_interpreter(struct rp_str module)
{
	return rp_str_among(rp_str_basename(module), "python python3* libpython3*");
}
