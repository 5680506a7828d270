/* Reads the memory, registers and symbols of a thread's frames. */
#include <inttypes.h>

#include "base/demangle.h"
#include "symbol/scopes.h"
#include "vars/frame_view.h"

/* The DWARF numbers of v0 to v31, or of xmm0 to xmm15. */
#ifdef __aarch64__
enum { FIRST_VECTOR = 64, VECTORS = 32 };
#else
enum { FIRST_VECTOR = 17, VECTORS = 16 };
#endif

enum { VECTOR_SIZE = 16 };

bool
rp_frame_view_at(struct rp_frame_view *frame, const struct rp_thread_view *thread, size_t index)
{
	const struct rp_stack_frame *walked = &thread->stack->frames.v[index];
	uint64_t address;

	if (index >= thread->stack->frames.n)
		return false;
	address = walked->address - walked->is_return_address;
	*frame = (struct rp_frame_view){.thread = thread, .index = index};
	if (!rp_scopes_function(rp_symbols_user_scopes(thread->symbols, address), address,
	                        &frame->function, &frame->pc))
		return false;
	frame->bias = walked->registers.pc - walked->is_return_address - frame->pc;
	return true;
}

size_t
rp_thread_view_read(const struct rp_thread_view *thread, uint64_t address, void *to, size_t size)
{
	const struct rp_thread_state *state = thread->state;
	uint64_t offset = address - state->copy_start;
	size_t copied = offset < state->copy.n ? RP_MIN(size, state->copy.n - offset) : 0;

	if (copied)
		memcpy(to, state->copy.p + offset, copied);
	return copied == size ? size
	                      : copied + state->memory.read(state->memory.context, address + copied,
	                                                    (char *)to + copied, size - copied);
}

size_t
rp_frame_view_register(const struct rp_frame_view *frame, uint64_t number, void *to)
{
	const struct rp_thread_view *thread = frame->thread;
	const struct rp_registers *registers = &thread->stack->frames.v[frame->index].registers;

	if (rp_register_is_known(registers, number)) {
		memcpy(to, &registers->value[number], sizeof(uint64_t));
		return sizeof(uint64_t);
	}
	if (frame->index || !thread->vector_registers || number - FIRST_VECTOR >= VECTORS)
		return 0;
	memcpy(to, thread->vector_registers + (number - FIRST_VECTOR) * VECTOR_SIZE, VECTOR_SIZE);
	return VECTOR_SIZE;
}

/* The code map knows only where code is. A file's data lies around its code. */
static const struct rp_code_range *
file_before(const struct rp_code_map *code, uint64_t address)
{
	for (size_t i = code->ranges.n; i-- > 0;)
		if (code->ranges.v[i].module.path.n && code->ranges.v[i].file_start <= address)
			return &code->ranges.v[i];
	return NULL;
}

static bool
is_in_segment(Dwfl_Module *module, uint64_t address)
{
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - bias - segment.p_vaddr < segment.p_memsz)
			return true;
	return false;
}

bool
rp_thread_view_add_symbol(const struct rp_thread_view *thread, struct rp_buf *out, uint64_t address)
{
	const struct rp_code_range *file = file_before(thread->code, address);
	uint64_t place = file ? rp_symbols_place(thread->symbols, file->module) : 0;
	Dwfl_Module *module =
	    file ? dwfl_addrmodule(rp_symbols_dwfl(thread->symbols), place) : NULL;
	struct rp_str name;
	const char *found;
	GElf_Off offset;
	GElf_Sym symbol;

	if (!module || !is_in_segment(module, place += address - file->file_start) ||
	    !(found = dwfl_module_addrinfo(module, place, &offset, &symbol, NULL, NULL, NULL)) ||
	    offset >= symbol.st_size)
		return false;
	name = rp_str(found);
	name = rp_str_cut(&name, '@');
	rp_buf_addc(out, '&');
	if (!rp_demangle(out, name))
		rp_buf_add(out, name);
	if (offset)
		rp_buf_printf(out, "+%" PRIu64, offset);
	return true;
}
