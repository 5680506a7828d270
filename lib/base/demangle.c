/* Demangles C++ names with the C++ runtime, which is loaded when first needed. */
#include <dlfcn.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/demangle.h"
#include "base/number.h"

static char *(*cxa_demangle)(const char *name, char *buffer, size_t *size, int *status);

/* Linking it would slow the start of every tool that might meet a C++ name. */
static void
load_runtime(void)
{
	void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);

	if (runtime)
		*(void **)&cxa_demangle = dlsym(runtime, "__cxa_demangle");
}

static bool
add_cxx(struct rp_buf *out, struct rp_str name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char *mangled = rp_strdup(name), *plain;
	int status;
	bool ok;

	pthread_once(&once, load_runtime);
	plain = cxa_demangle ? cxa_demangle(mangled, NULL, NULL, &status) : NULL;
	if ((ok = plain != NULL))
		rp_buf_adds(out, plain);
	free(plain);
	free(mangled);
	return ok;
}

/* gfortran's "__halo_MOD_swap" and Intel's "halo_mp_swap_". */
static bool
add_fortran(struct rp_buf *out, struct rp_str name)
{
	const char *mark = rp_str_skip(&name, "__")  ? "_MOD_"
	                   : rp_str_chop(&name, "_") ? "_mp_"
	                                             : NULL;
	const char *at = mark ? rp_str_find(name, mark) : NULL;

	if (!at)
		return false;
	rp_buf_add(out, rp_str_between(name.p, at));
	rp_buf_adds(out, "::");
	rp_buf_add(out, rp_str_between(at + strlen(mark), name.p + name.n));
	return true;
}

bool
rp_demangle(struct rp_buf *out, struct rp_str symbol)
{
	return rp_str_starts(symbol, "_Z") ? add_cxx(out, symbol) : add_fortran(out, symbol);
}

bool
rp_demangle_type(struct rp_buf *out, struct rp_str name)
{
	return name.n > 3 && (name.p[0] == 'N' || name.p[0] == 'Z' || rp_is_digit(name.p[0])) &&
	       add_cxx(out, name);
}
