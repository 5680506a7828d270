/* Decodes a core file's headers and notes, and reads its memory. Any part may be cut off. */
#include <elf.h>
#include <sys/procfs.h>

#include "core/core_file.h"

#ifdef __aarch64__
enum { MACHINE = EM_AARCH64 };
#else
enum { MACHINE = EM_X86_64 };
#endif

enum { MOST_ENVIRONMENT = 4 << 20 };

/* At most SIZE bytes from OFFSET on. */
static struct rp_str
part_of(struct rp_str bytes, uint64_t offset, uint64_t size)
{
	return rp_str_head(rp_str_from(bytes, RP_MIN(offset, bytes.n)), size);
}

static bool
copy_from(struct rp_str bytes, uint64_t offset, void *to, size_t size)
{
	struct rp_str part = part_of(bytes, offset, size);

	if (part.n == size)
		memcpy(to, part.p, size);
	return part.n == size;
}

struct note {
	uint32_t type;
	struct rp_str name, data;
};

static bool
take_note(struct rp_str *notes, struct note *note)
{
	Elf64_Nhdr header;
	uint64_t start;

	if (!copy_from(*notes, 0, &header, sizeof(header)))
		return false;
	start = sizeof(header) + ((header.n_namesz + UINT64_C(3)) & ~UINT64_C(3));
	*note = (struct note){header.n_type, part_of(*notes, sizeof(header), header.n_namesz - 1),
	                      part_of(*notes, start, header.n_descsz)};
	*notes =
	    part_of(*notes, start + ((header.n_descsz + UINT64_C(3)) & ~UINT64_C(3)), SIZE_MAX);
	return note->data.n == header.n_descsz;
}

static bool
read_program_header(struct rp_str bytes, const Elf64_Ehdr *file, uint64_t index, Elf64_Phdr *header)
{
	return copy_from(part_of(bytes, file->e_phoff, SIZE_MAX), index * sizeof(*header), header,
	                 sizeof(*header));
}

struct rp_str
rp_build_id(struct rp_str image)
{
	Elf64_Ehdr file;
	Elf64_Phdr header;
	struct note note;

	if (!rp_str_starts(image, ELFMAG) || !copy_from(image, 0, &file, sizeof(file)))
		return RP_STR("");
	for (size_t i = 0; i < file.e_phnum && read_program_header(image, &file, i, &header); i++)
		for (struct rp_str notes =
		         part_of(image, header.p_offset, RP_MIN(header.p_filesz, 4096));
		     header.p_type == PT_NOTE && take_note(&notes, &note);)
			if (note.type == NT_GNU_BUILD_ID && rp_str_is(note.name, "GNU"))
				return note.data;
	return RP_STR("");
}

/* A count and the page size; then start, end and page of each mapping; then their paths. */
static void
read_mappings(struct rp_core *core, struct rp_str data)
{
	uint64_t head[2], range[3];
	struct rp_str paths;

	if (!copy_from(data, 0, head, sizeof(head)) || head[0] > data.n / sizeof(range))
		return;
	paths = part_of(data, sizeof(head) + head[0] * sizeof(range), SIZE_MAX);
	for (uint64_t i = 0;
	     i < head[0] && copy_from(data, sizeof(head) + i * sizeof(range), range, sizeof(range));
	     i++) {
		struct rp_core_mapping mapping = {range[0], range[1], range[2] * head[1],
		                                  .path = rp_str_cut(&paths, '\0')};

		if (mapping.start < mapping.end &&
		    (!core->mappings.n ||
		     core->mappings.v[core->mappings.n - 1].end <= mapping.start))
			*RP_PUSH(core->mappings) = mapping;
	}
}

static void
read_note(struct rp_core *core, const struct note *note)
{
	struct elf_prstatus status;
	struct elf_prpsinfo process;

	if (note->type == NT_PRSTATUS && copy_from(note->data, 0, &status, sizeof(status))) {
		const void *registers = status.pr_reg;

		*RP_PUSH(core->threads) = (struct rp_core_thread){
		    status.pr_pid, status.pr_cursig, .registers = rp_registers_of(registers)};
	} else if (note->type == NT_PRFPREG && core->threads.n) {
		core->threads.v[core->threads.n - 1].vectors = note->data;
	} else if (note->type == NT_PRPSINFO &&
	           copy_from(note->data, 0, &process, sizeof(process))) {
		core->pid = process.pr_pid;
	} else if (note->type == NT_SIGINFO && core->threads.n <= 1) {
		copy_from(note->data, 0, &core->signal, sizeof(core->signal));
	} else if (note->type == NT_AUXV) {
		core->auxv = note->data;
	} else if (note->type == NT_FILE) {
		read_mappings(core, note->data);
	}
}

static void
read_segment(struct rp_core *core, const Elf64_Phdr *header)
{
	uint64_t end = header->p_vaddr + header->p_memsz;
	struct note note;

	if (header->p_filesz && header->p_offset + header->p_filesz > header->p_offset)
		core->full_size = RP_MAX(core->full_size, header->p_offset + header->p_filesz);
	if (header->p_type == PT_LOAD && end > header->p_vaddr &&
	    (!core->segments.n || core->segments.v[core->segments.n - 1].end <= header->p_vaddr))
		*RP_PUSH(core->segments) = (struct rp_core_segment){
		    header->p_vaddr,        end,
		    header->p_offset,       RP_MIN(header->p_filesz, header->p_memsz),
		    header->p_flags & PF_X, header->p_flags & PF_W};
	if (header->p_type != PT_NOTE || core->threads.n)
		return;
	for (struct rp_str notes = part_of(core->bytes, header->p_offset, header->p_filesz);
	     take_note(&notes, &note);)
		if (rp_str_is(note.name, "CORE"))
			read_note(core, &note);
}

const char *
rp_core_parse(struct rp_core *core, struct rp_str bytes)
{
	Elf64_Ehdr file;
	Elf64_Shdr section;
	Elf64_Phdr header;
	uint64_t count;

	*core = (struct rp_core){.bytes = bytes, .auxv = RP_STR("")};
	if (!rp_str_starts(bytes, ELFMAG) || !copy_from(bytes, 0, &file, sizeof(file)) ||
	    file.e_type != ET_CORE)
		return "it is not a core file, or is cut short in its header";
	if (file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_machine != MACHINE)
		return "the core file is from another kind of processor; run trace-cat on such a processor";
	count = file.e_phnum;
	if (count == PN_XNUM && copy_from(bytes, file.e_shoff, &section, sizeof(section)))
		count = section.sh_info;
	for (uint64_t i = 0; i < count && read_program_header(bytes, &file, i, &header); i++)
		read_segment(core, &header);
	return core->threads.n
	           ? NULL
	           : "the core file is cut short before its first thread; raise ulimit -c";
}

void
rp_core_free(struct rp_core *core)
{
	free(core->threads.v);
	free(core->segments.v);
	free(core->mappings.v);
}

/* Segments and mappings both begin with their start and end. */
static int
compare_to_range(const void *key, const void *element)
{
	const uint64_t *address = key, *range = element;

	return *address < range[0] ? -1 : *address >= range[1];
}

const struct rp_core_segment *
rp_core_segment_at(const struct rp_core *core, uint64_t address)
{
	return core->segments.n ? bsearch(&address, core->segments.v, core->segments.n,
	                                  sizeof(*core->segments.v), compare_to_range)
	                        : NULL;
}

const struct rp_core_mapping *
rp_core_mapping_at(const struct rp_core *core, uint64_t address)
{
	return core->mappings.n ? bsearch(&address, core->mappings.v, core->mappings.n,
	                                  sizeof(*core->mappings.v), compare_to_range)
	                        : NULL;
}

struct rp_str
rp_core_saved(const struct rp_core *core, uint64_t address)
{
	const struct rp_core_segment *segment = rp_core_segment_at(core, address);

	return segment ? part_of(part_of(core->bytes, segment->offset, segment->saved),
	                         address - segment->start, SIZE_MAX)
	               : RP_STR("");
}

/* The file cannot stand in for memory that the process may have changed. */
static struct rp_str
bytes_at(const struct rp_core *core, uint64_t address)
{
	const struct rp_core_segment *segment = rp_core_segment_at(core, address);
	const struct rp_core_mapping *mapping = rp_core_mapping_at(core, address);

	if (!mapping || !mapping->contents.n ||
	    (segment && (segment->is_writable || address - segment->start < segment->saved)))
		return rp_core_saved(core, address);
	return part_of(part_of(mapping->contents, mapping->offset, mapping->end - mapping->start),
	               address - mapping->start, SIZE_MAX);
}

static size_t
read_memory(void *core, uint64_t address, void *to, size_t size)
{
	size_t done = 0;

	for (struct rp_str part;
	     done < size && (part = rp_str_head(bytes_at(core, address + done), size - done)).n;
	     done += part.n)
		memcpy((char *)to + done, part.p, part.n);
	return done;
}

struct rp_target
rp_core_target(struct rp_core *core)
{
	return (struct rp_target){.read = read_memory, .context = core};
}

uint64_t
rp_core_auxv(const struct rp_core *core, uint64_t type)
{
	uint64_t entry[2];

	for (size_t at = 0; copy_from(core->auxv, at, entry, sizeof(entry)); at += sizeof(entry))
		if (entry[0] == type)
			return entry[1];
	return 0;
}

/*
 * The main thread's stack starts with the pointers to the environment, a null pointer, and the
 * auxiliary vector; the random bytes of AT_RANDOM follow soon after. Returns 0 if they are missing.
 */
static uint64_t
find_auxv_on_stack(const struct rp_core *core)
{
	uint64_t random = rp_core_auxv(core, AT_RANDOM) & ~UINT64_C(7);
	struct rp_str start = rp_str_head(core->auxv, 64);

	for (uint64_t below = 0; start.n && below < 16384; below += 8)
		if (rp_str_equal(rp_str_head(rp_core_saved(core, random - below), start.n), start))
			return random - below;
	return 0;
}

/* unsetenv leaves more null pointers at the end of the list. */
void
rp_core_add_environment(struct rp_core *core, struct rp_buf *out)
{
	struct rp_target memory = rp_core_target(core);
	uint64_t at = find_auxv_on_stack(core), pointer;

	if (!at)
		return;
	for (int nulls = 0; nulls < 1000 && !rp_target_word(&memory, at - 8); nulls++)
		at -= 8;
	while ((pointer = rp_target_word(&memory, at -= 8)) && out->n < MOST_ENVIRONMENT) {
		struct rp_str text = rp_str_head(rp_core_saved(core, pointer), 4096);

		rp_buf_add(out, rp_str_cut(&text, '\0'));
		rp_buf_addc(out, '\0');
	}
}
