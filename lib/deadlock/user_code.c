/* Tells the user's frames from those of libraries, by their types, names, files and modules. */
#include "deadlock/user_code.h"
#include "base/hashtable.h"
#include "base/number.h"
#include "calltree/frame_names.h"

/* Libraries that have source lines when they are built for debugging, or are inlined. */
static const char library_functions[] =
    "Petsc* H5* MPIU_* hypre_* HYPRE_* nc_* ncmpi_* adios2* fftw_* fftwf_* p4est_* ParMETIS_* "
    "MatMult_* Kokkos::* KokkosBlas::* KokkosSparse::* Teuchos::* Tpetra::* Epetra_* Belos::* "
    "amrex::* dealii::* mfem::* Eigen::* boost::* std::* c10d::* gloo::* pybind11::* tbb::* GOMP_* "
    "gomp_* omp_* kmp_* opal_* ompi_* start_thread operator execute_native_thread_routine ucs_* ucp_* uct_* MPIR_* MPID*";
static const char library_files[] =
    "Kokkos_* stl_* std_* gthr* atomic_* shared_ptr* unique_ptr.h* unique_lock.h* invoke.h* "
    "this_thread_sleep.h* string_fortified.h* stdio2.h* fcntl2.h* unistd.h* mutex:* "
    "thread:* vector:* functional:* condition_variable:* future:*";
static const char library_modules[] =
    "libc.* libc-* libm.* libpthread* libstdc++* libgcc* libgfortran* libgomp* libomp* libiomp* "
    "libpython* libpetsc* libslepc* libhdf5* libnetcdf* libpnetcdf* libHYPRE* libfftw* libkokkos* "
    "libopenblas* libblas* liblapack* libscalapack* libmkl* libmpi* libopen-* libtorch* ld-linux* "
    "librankpipe* [vdso]* libucs* libucp* libuct* libfabric* libpmix* libevent* libcuda* libc10* mca_*";

/* These PETSc classes start the names of its functions, as in VecNorm. */
static const char *const petsc_classes[] = {"Vec", "Mat", "KSP", "PC", "SNES",
                                            "TS",  "Tao", "DM",  "IS"};

/* The C library's entry points whose names have no underscore before them. */
static const char libc_functions[] =
    "abort raise kill exit sleep usleep nanosleep clock_nanosleep pause poll ppoll select pselect "
    "epoll_wait read write pread pwrite pread64 pwrite64 open open64 close fsync flock lockf fcntl "
    "fopen fclose fread fwrite fgets fflush fseek getc getchar getline printf fprintf puts malloc "
    "calloc realloc free recv recvfrom send accept connect system waitpid wait4 sigsuspend syscall "
    "sched_yield sem_wait pthread_* ioctl clock_gettime gettimeofday";

/* Unlike the rest of the C library, these call the user's functions. */
static const char libc_callers[] =
    "__libc_start* _start __clone* __qsort* __run_exit_handlers exit "
    "__pthread_once* __restore_rt __kmp* __pyx* _Py* _dl_*";

static bool
has_line(struct rp_frame frame)
{
	struct rp_str file = frame.place;

	while (file.n && rp_is_digit(file.p[file.n - 1]))
		file.n--;
	return file.n < frame.place.n && rp_str_ends(file, ":");
}

static bool
is_petsc(struct rp_str name)
{
	for (size_t i = 0; i < sizeof(petsc_classes) / sizeof(*petsc_classes); i++) {
		struct rp_str rest = name;

		if (rp_str_skip(&rest, petsc_classes[i]) && rest.n > 2 && rest.p[0] >= 'A' &&
		    rest.p[0] <= 'Z' && !rp_str_find(rest, "::"))
			return true;
	}
	return false;
}

static bool
is_libc(struct rp_frame frame)
{
	if (frame.type.n)
		return rp_str_is(frame.type, "lib");
	return rp_str_starts(frame.name, "_") || rp_str_find(frame.place, ".S:") ||
	       (rp_str_among(frame.name, libc_functions) &&
	        (!has_line(frame) || rp_str_find(frame.place, ".c:")));
}

/* PETSc's names are too plain to count in a file that also has a frame of the user's. */
static bool
is_library(struct rp_frame frame, struct rp_frame user)
{
	struct rp_str name = frame.name, place = frame.place, users_place = user.place;

	if (frame.type.n)
		return rp_str_among(frame.type, "lib pylib pycall interp io wait");
	if (has_line(frame) && rp_str_equal(rp_str_cut(&place, ':'), rp_str_cut(&users_place, ':')))
		return false;
	rp_str_skip(&name, "void ");
	place = rp_str_basename(frame.place);
	return is_libc(frame) || is_petsc(name) || rp_str_among(name, library_functions) ||
	       rp_str_among(place, has_line(frame) ? library_files : library_modules);
}

/* How well FRAME would tell the user where to look. */
static int
merit_of(struct rp_frame frame, struct rp_frame user)
{
	if (is_library(frame, user))
		return 0;
	return has_line(frame) ? 3 : rp_str_is(frame.name, RP_UNNAMED) ? 1 : 2;
}

/* The C library has "__open" and "__libc_fsync" for the functions that programs call. */
static struct rp_str
public_name(struct rp_str name)
{
	struct rp_str bare = name;

	if (rp_str_skip(&bare, "__"))
		rp_str_skip(&bare, "libc_");
	return rp_str_among(bare, libc_functions) ? bare : name;
}

/* The first named function of PATH, or else its first module. */
static struct rp_str
entry_of(struct rp_str path)
{
	struct rp_str text, module = {0};

	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);

		if (!rp_str_is(frame.name, RP_UNNAMED))
			return public_name(frame.name);
		if (!module.n)
			module = rp_place_module(frame.place);
	}
	return module;
}

static void
find_user_frame(struct rp_location *where, struct rp_str path)
{
	struct rp_str text, after = path;
	bool in_libc = false;
	int best = 1;

	while (rp_path_next(&path, &text)) {
		struct rp_frame frame = rp_frame_split(text);
		int merit = merit_of(frame, where->user);

		if (rp_str_among(frame.name, libc_callers) || rp_str_is(frame.type, "python"))
			in_libc = false;
		else
			in_libc |= !merit && is_libc(frame);
		if (merit >= best && !in_libc) {
			best = merit;
			where->user = frame;
			after = path;
		}
		where->communicates |= rp_str_starts(frame.place, "distributed_c10d.py:");
	}
	where->entry = entry_of(after);
}

struct rp_frame
rp_differing_caller(const struct rp_location *where, const struct rp_location *other)
{
	struct rp_str ours, theirs, frame, their_frame;

	if (!where || !other || !rp_str_equal(where->user.place, other->user.place))
		return (struct rp_frame){0};
	ours = where->path;
	theirs = other->path;
	while (rp_path_next(&ours, &frame) && frame.p != where->user.name.p)
		if (!rp_path_next(&theirs, &their_frame) || !rp_str_equal(frame, their_frame))
			return rp_frame_split(frame);
	return (struct rp_frame){0};
}

/* A path that was an attr has its spaces escaped. */
static void
add_with_spaces(struct rp_buf *out, struct rp_str path)
{
	for (const char *at; (at = rp_str_find(path, "\\x20"));) {
		rp_buf_add(out, rp_str_between(path.p, at));
		rp_buf_addc(out, ' ');
		path = rp_str_between(at + 4, path.p + path.n);
	}
	rp_buf_add(out, path);
}

const struct rp_location *
rp_locate(struct rp_table *locations, struct rp_str path)
{
	struct rp_buf plain = {0}, tidy = {0};
	struct rp_location *where;
	struct rp_str call, above;
	bool fresh;

	if (!path.n)
		return NULL;
	add_with_spaces(&plain, path);
	rp_stack_tidy(&tidy, rp_buf_str(&plain));
	plain.n = 0;
	rp_buf_add(&plain, rp_stack_above_mpi(rp_buf_str(&tidy), &call));
	if (call.n)
		rp_path_add(&plain,
		            (struct rp_frame){rp_frame_split(call).name, {0}, RP_STR("mpi")});
	where = rp_table_put(locations, rp_buf_str(&plain), &fresh);
	if (fresh) {
		above = rp_stack_above_mpi(where->path = rp_table_key(where), &call);
		where->call = call.n ? rp_frame_split(call).name : call;
		if (!rp_str_skip(&where->call, "PMPI_"))
			rp_str_skip(&where->call, "MPI_");
		where->communicates = call.n > 0;
		find_user_frame(where, above);
	}
	rp_buf_free(&plain);
	rp_buf_free(&tidy);
	return where;
}
