/*
 * libdw unwinds all processes in the one address space of symbols.h, so that it reads each
 * library's tables once. Whatever it is given from a register or a stack that points into code is
 * moved to that space on the way.
 */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include <rankpipe/diag.h>
#include <rankpipe/record.h>

#include "base/number.h"
#include "base/procfs.h"
#include "grab/unwind.h"
#include "symbol/symbols.h"

/* Inlined frames must still fit under the limit. */
enum { MOST_FRAMES = RP_MAX_DEPTH / 2, MOST_TEXT = RP_MAX_LINE / 2 };

struct code {
	uint64_t start, end, shift;
};

struct rp_unwinder {
	struct rp_symbols *symbols;
	Elf *model; /* tells libdw the architecture */
	int model_fd;

	RP_ARRAY(struct code) code; /* ascending */
	struct rp_buf maps, exe, access, path;

	const struct rp_capture *capture;
	RP_ARRAY(struct rp_str) frames; /* innermost first */
	size_t depth, text;
};

static uint64_t
translate(const struct rp_unwinder *self, uint64_t word)
{
	size_t low = 0, high = self->code.n;

	while (low < high) {
		const struct code *code = &self->code.v[(low + high) / 2];

		if (word < code->start)
			high = (low + high) / 2;
		else if (word >= code->end)
			low = (low + high) / 2 + 1;
		else
			return word + code->shift;
	}
	return word;
}

static pid_t
no_next_thread(Dwfl *dwfl, void *context, void **thread)
{
	(void)dwfl;
	(void)context;
	(void)thread;
	return 0;
}

static bool
get_thread(Dwfl *dwfl, pid_t tid, void *context, void **thread)
{
	(void)dwfl;
	(void)tid;
	*thread = context;
	return true;
}

static bool
read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct rp_unwinder *self = context;
	const struct rp_capture *capture = self->capture;
	uint64_t offset = address - capture->stack_start;

	(void)dwfl;
	if (offset < capture->stack.n && capture->stack.n - offset >= sizeof(*word))
		memcpy(word, capture->stack.p + offset, sizeof(*word));
	else if (rp_peek(capture->tid, address, word, sizeof(*word)) != sizeof(*word))
		return false;
	*word = translate(self, *word);
	return true;
}

static bool
set_registers(Dwfl_Thread *thread, void *context)
{
	const struct rp_unwinder *self = context;
	Dwarf_Word registers[RP_MAX_REGISTERS];

	for (unsigned i = 0; i < self->capture->register_count; i++)
		registers[i] = translate(self, self->capture->registers[i]);
	dwfl_thread_state_register_pc(thread, translate(self, self->capture->pc));
	return dwfl_thread_state_registers(thread, 0, self->capture->register_count, registers);
}

struct rp_unwinder *
rp_unwinder_create(void)
{
	static const Dwfl_Thread_Callbacks callbacks = {.next_thread = no_next_thread,
	                                                .get_thread = get_thread,
	                                                .memory_read = read_word,
	                                                .set_initial_registers = set_registers};
	struct rp_unwinder *self = rp_alloc(1, sizeof(*self));

	self->symbols = rp_symbols_create();
	self->model_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	self->model = elf_begin(self->model_fd, ELF_C_READ_MMAP, NULL);
	if (self->model && dwfl_attach_state(rp_symbols_dwfl(self->symbols), self->model, getpid(),
	                                     &callbacks, self))
		return self;
	rp_error("cannot unwind stacks here: %s",
	         self->model ? dwfl_errmsg(-1) : "/proc is not mounted");
	rp_unwinder_destroy(self);
	return NULL;
}

void
rp_unwinder_destroy(struct rp_unwinder *self)
{
	if (!self)
		return;
	rp_symbols_destroy(self->symbols);
	elf_end(self->model);
	close(self->model_fd);
	rp_buf_free(&self->maps);
	rp_buf_free(&self->exe);
	rp_buf_free(&self->access);
	rp_buf_free(&self->path);
	free(self->code.v);
	free(self->frames.v);
	free(self);
}

/* A line of /proc/PID/maps. */
struct mapping {
	uint64_t start, end, offset;
	struct rp_str range, identity, path;
	bool executable;
};

static struct mapping
parse_mapping(struct rp_str line)
{
	struct mapping mapping = {.range = rp_str_cut(&line, ' ')};
	struct rp_str range = mapping.range;

	rp_take_hex(&range, &mapping.start);
	rp_str_skip(&range, "-");
	rp_take_hex(&range, &mapping.end);
	mapping.executable = rp_str_find(rp_str_cut(&line, ' '), "x") != NULL;
	rp_take_hex(&line, &mapping.offset);
	mapping.identity = line = rp_str_trim(line);
	rp_str_cut(&line, ' ');
	rp_str_cut(&line, ' ');
	mapping.path = rp_str_trim(line);
	return mapping;
}

/* A program that was rebuilt while it runs must be read from the process, not from its name. */
static uint64_t
place(struct rp_unwinder *self, pid_t tid, struct mapping mapping)
{
	self->access.n = 0;
	rp_buf_printf(&self->access, "/proc/%d/", tid);
	if (rp_str_equal(mapping.path, rp_buf_str(&self->exe)))
		rp_buf_adds(&self->access, "exe");
	else if (rp_str_ends(mapping.path, " (deleted)"))
		rp_buf_printf(&self->access, "map_files/%.*s", RP_FMT(mapping.range));
	else
		rp_buf_printf(&self->access, "root%.*s", RP_FMT(mapping.path));
	rp_str_chop(&mapping.path, " (deleted)");
	return rp_symbols_place(self->symbols, (struct rp_module){mapping.identity, mapping.path,
	                                                          rp_buf_str(&self->access)});
}

void
rp_unwinder_visit(struct rp_unwinder *self, pid_t tid)
{
	struct mapping first = {0}; /* of the current file */
	bool placed = false;

	rp_proc_read(&self->maps, tid, "maps");
	rp_proc_link(&self->exe, tid, "exe");
	self->code.n = 0;
	for (struct rp_str rest = rp_buf_str(&self->maps); rest.n;) {
		struct mapping mapping = parse_mapping(rp_str_cut(&rest, '\n'));

		if (!rp_str_among(mapping.path, "/* [vdso]"))
			continue;
		/* Some linkers start several segments in the file's first page. */
		if (!rp_str_equal(mapping.identity, first.identity) ||
		    (placed && mapping.executable && !mapping.offset)) {
			first = mapping;
			placed = false;
		}
		if (mapping.executable)
			*RP_PUSH(self->code) =
			    (struct code){mapping.start, mapping.end,
			                  place(self, tid, mapping) - (first.start - first.offset)};
		placed |= mapping.executable;
	}
}

static int
add_frame(Dwfl_Frame *frame, void *context)
{
	struct rp_unwinder *self = context;
	struct rp_str frames;
	Dwarf_Addr pc;
	bool exact;

	if (!dwfl_frame_pc(frame, &pc, &exact))
		return DWARF_CB_ABORT;
	frames = *RP_PUSH(self->frames) = rp_symbols_frames(self->symbols, pc, !exact);
	self->depth += rp_path_depth(frames);
	self->text += frames.n;
	return self->depth < MOST_FRAMES && self->text < MOST_TEXT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

struct rp_str
rp_unwind(struct rp_unwinder *self, const struct rp_capture *capture)
{
	self->capture = capture;
	self->frames.n = self->depth = self->text = self->path.n = 0;
	if (dwfl_getthread_frames(rp_symbols_dwfl(self->symbols), capture->tid, add_frame, self) ==
	    DWARF_CB_ABORT)
		rp_buf_adds(&self->path, "<more frames>");
	while (self->frames.n) {
		rp_buf_adds(&self->path, self->path.n ? ";" : "");
		rp_buf_add(&self->path, self->frames.v[--self->frames.n]);
	}
	return self->path.n ? rp_buf_str(&self->path) : RP_STR(RP_UNNAMED);
}
