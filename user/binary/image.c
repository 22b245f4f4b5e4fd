// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/image.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/hashmap.h"
#include "util/text.h"

#define MAX_SECTION_SIZE (256 << 20)
#define MAX_SECTIONS	 4096
#define MAX_SEGMENTS	 64

struct image {
	int fd;
	Elf *elf;
	enum architecture architecture;
	GElf_Phdr segments[MAX_SEGMENTS];
	size_t nr_segments;
	struct symbol *functions;
	size_t nr_functions, function_capacity;
	Elf_Scn *dynamic_symbols;
	struct hashmap relocations; /* by address, read on first use */
	bool have_relocations;
};

static Elf_Data *section_data(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	errno = 0;
	data = elf_getdata(section, NULL);
	if (!data && errno == ENOMEM)
		error_set_no_memory();
	return data && data->d_buf ? data : NULL;
}

static const char *string_at(const struct image *image, size_t table, size_t offset)
{
	Elf_Data *data = section_data(elf_getscn(image->elf, table));
	const char *strings = data ? data->d_buf : NULL;

	if (!data || offset >= data->d_size || strings[data->d_size - 1])
		return NULL;
	return strings + offset;
}

static int add_functions(struct image *image, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = section_data(section);
	GElf_Sym entry;

	if (!data)
		return fail(ENOEXEC, "its symbol table is cut short or too large");
	for (int i = 0; gelf_getsym(data, i, &entry); i++) {
		const char *name;

		if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF)
			continue;
		name = string_at(image, header->sh_link, entry.st_name);
		if (!name)
			return fail(ENOEXEC, "its symbol names are damaged");
		if (array_reserve(image->functions, image->function_capacity,
				  image->nr_functions + 1))
			return -ENOMEM;
		image->functions[image->nr_functions++] =
			(struct symbol){ name, entry.st_value, entry.st_size };
	}
	return 0;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

int image_read_functions(struct image *image)
{
	Elf_Scn *section = NULL, *full_symbols = NULL;
	GElf_Shdr header;
	int err = 0;

	while (!err && (section = elf_nextscn(image->elf, section))) {
		if (!gelf_getshdr(section, &header))
			return fail(ENOEXEC, "its section table is damaged");
		if (header.sh_type == SHT_DYNSYM && !image->dynamic_symbols)
			image->dynamic_symbols = section;
		else if (header.sh_type == SHT_SYMTAB && !full_symbols)
			full_symbols = section;
		else
			continue;
		err = add_functions(image, section, &header);
	}
	if (image->nr_functions)
		qsort(image->functions, image->nr_functions, sizeof(struct symbol),
		      compare_addresses);
	return err;
}

/* Checked before libelf sees the file, because libelf allocates by these counts. */
static int check_header(struct image *image)
{
	struct stat status;
	Elf64_Ehdr header = { 0 };

	if (fstat(image->fd, &status) || !S_ISREG(status.st_mode) ||
	    pread(image->fd, &header, sizeof(header), 0) < EI_NIDENT ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return fail(ENOEXEC, "it is not an ELF file");
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return fail(ELIBBAD, "it is 32-bit, and only 64-bit programs can be traced");
	if (header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
		return fail(ELIBBAD, "it is for neither x86-64 nor arm64");
	if (header.e_type != ET_DYN && header.e_type != ET_EXEC)
		return fail(ENOEXEC, "it is neither a program nor a shared library");
	if (!header.e_shnum || header.e_shnum > MAX_SECTIONS || header.e_phnum > MAX_SEGMENTS)
		return fail(ENOEXEC, "it has no usable section table");
	if (header.e_shoff > (u64)status.st_size ||
	    header.e_shnum * sizeof(Elf64_Shdr) > status.st_size - header.e_shoff)
		return fail(ENOEXEC, "it is cut short");
	image->architecture = header.e_machine == EM_X86_64 ? ARCH_X86_64 : ARCH_ARM64;
	image->nr_segments = header.e_phnum;
	return 0;
}

static int read_image(struct image *image)
{
	int err = check_header(image);

	if (err)
		return err;
	elf_version(EV_CURRENT);
	image->elf = elf_begin(image->fd, ELF_C_READ, NULL);
	if (!image->elf)
		return fail(ENOEXEC, "it is damaged (%s)", elf_errmsg(-1));
	for (size_t i = 0; i < image->nr_segments; i++)
		if (!gelf_getphdr(image->elf, (int)i, &image->segments[i]))
			return fail(ENOEXEC, "its segment table is damaged");
	/* libelf reads all section headers at the first use of one, which later cannot fail. */
	if (!gelf_getshdr(elf_getscn(image->elf, 0), &(GElf_Shdr){ 0 }))
		return fail(ENOEXEC, "its section table is damaged");
	return 0;
}

int image_open(int fd, struct image **result)
{
	struct image *image = calloc(1, sizeof(*image));
	int err;

	if (!image)
		return fail_no_memory();
	image->fd = fd;
	errno = 0;
	err = read_image(image);
	if (err && errno == ENOMEM)
		err = fail_no_memory();
	if (err) {
		image_close(image);
		return err;
	}
	*result = image;
	return 0;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	hashmap_clear(&image->relocations, NULL);
	free(image->functions);
	elf_end(image->elf);
	free(image);
}

enum architecture image_architecture(const struct image *image)
{
	return image->architecture;
}

const char *architecture_name(enum architecture architecture)
{
	return architecture == ARCH_X86_64 ? "x86-64" : "arm64";
}

const struct symbol *image_functions(const struct image *image, size_t *count)
{
	*count = image->nr_functions;
	return image->functions;
}

const struct symbol *image_function_at(const struct image *image, u64 address)
{
	const struct symbol key = { .address = address };

	if (!image->nr_functions)
		return NULL;
	return bsearch(&key, image->functions, image->nr_functions, sizeof(key), compare_addresses);
}

const struct symbol *image_find_function(const struct image *image, const char *prefix)
{
	for (size_t i = 0; i < image->nr_functions; i++) {
		const struct symbol *function = &image->functions[i];

		if (starts_with(function->name, prefix) && !strchr(function->name, '.'))
			return function;
	}
	return NULL;
}

static const GElf_Phdr *find_segment(const struct image *image, u32 type, u64 address)
{
	for (size_t i = 0; i < image->nr_segments; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_type == type && address - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

static size_t read_segment(const struct image *image, const GElf_Phdr *segment, u64 address,
			   void *buffer, size_t size)
{
	u64 within = address - segment->p_vaddr;
	ssize_t got = pread(image->fd, buffer, min(size, segment->p_filesz - within),
			    (off_t)(segment->p_offset + within));

	return got < 0 ? 0 : got;
}

size_t image_read_code(const struct image *image, u64 address, void *buffer, size_t size)
{
	const GElf_Phdr *segment = find_segment(image, PT_LOAD, address);

	if (!segment || !(segment->p_flags & PF_X))
		return 0;
	return read_segment(image, segment, address, buffer, size);
}

size_t image_read_constant(const struct image *image, u64 address, void *buffer, size_t size)
{
	const GElf_Phdr *segment = find_segment(image, PT_LOAD, address);

	if (!segment || ((segment->p_flags & PF_W) && !find_segment(image, PT_GNU_RELRO, address)))
		return 0;
	return read_segment(image, segment, address, buffer, size);
}

bool image_read_string(const struct image *image, u64 address, char *buffer, size_t size)
{
	return memchr(buffer, '\0', image_read_constant(image, address, buffer, size));
}

bool image_code_offset(const struct image *image, u64 address, u64 *offset)
{
	const GElf_Phdr *segment = find_segment(image, PT_LOAD, address);

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}

static void read_relocations(struct image *image)
{
	static const char *const sections[] = { ".rela.dyn", ".rela.plt" };

	image->have_relocations = true;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		size_t size = 0;
		u64 address;
		const u8 *entries = image_section(image, sections[i], &address, &size);

		for (size_t at = 0; at + sizeof(Elf64_Rela) <= size; at += sizeof(Elf64_Rela)) {
			memcpy(&address, entries + at, sizeof(address));
			if (hashmap_put(&image->relocations, address, (void *)(entries + at)))
				return;
		}
	}
}

bool image_relocation(struct image *image, u64 address, struct symbol *target)
{
	Elf64_Rela relocation;
	const void *found;
	GElf_Shdr header;
	GElf_Sym entry;

	if (!image->have_relocations)
		read_relocations(image);
	found = hashmap_get(&image->relocations, address);
	if (!found)
		return false;
	memcpy(&relocation, found, sizeof(relocation));
	*target = (struct symbol){ .name = "" };
	if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE ||
	    ELF64_R_TYPE(relocation.r_info) == R_AARCH64_RELATIVE) {
		*target = (struct symbol){ .address = relocation.r_addend };
	} else if (gelf_getsym(section_data(image->dynamic_symbols),
			       (int)ELF64_R_SYM(relocation.r_info), &entry) &&
		   gelf_getshdr(image->dynamic_symbols, &header)) {
		target->name = string_at(image, header.sh_link, entry.st_name) ?: "";
		target->address = entry.st_shndx == SHN_UNDEF ? 0 : entry.st_value;
	}
	return true;
}

const u8 *image_section(struct image *image, const char *name, u64 *address, size_t *size)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return NULL;
	while ((section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, &header)) {
		const char *found = string_at(image, names, header.sh_name);
		Elf_Data *data = found && !strcmp(found, name) ? section_data(section) : NULL;

		if (data) {
			*address = header.sh_addr;
			*size = data->d_size;
			return data->d_buf;
		}
	}
	return NULL;
}

const char *image_dynamic_string(struct image *image, s64 tag, size_t index)
{
	size_t size = 0;
	u64 address;
	const u8 *entries = image_section(image, ".dynamic", &address, &size);
	GElf_Shdr symbols;
	Elf64_Dyn entry;

	if (!gelf_getshdr(image->dynamic_symbols, &symbols))
		return NULL;
	for (size_t at = 0; at + sizeof(entry) <= size; at += sizeof(entry)) {
		memcpy(&entry, entries + at, sizeof(entry));
		if (entry.d_tag == tag && !index--)
			return string_at(image, symbols.sh_link, entry.d_un.d_val);
	}
	return NULL;
}

const char *image_interpreter(struct image *image)
{
	size_t size = 0;
	u64 address;
	const u8 *path = image_section(image, ".interp", &address, &size);

	return size && !path[size - 1] ? (const char *)path : NULL;
}

static bool range_mentions(int fd, u64 offset, u64 size, const char *text)
{
	size_t length = strlen(text);
	char chunk[65536];

	for (u64 at = 0; at < size; at += sizeof(chunk) - length) {
		ssize_t got = pread(fd, chunk, min(sizeof(chunk), size - at), (off_t)(offset + at));

		if (got <= 0)
			return false;
		if (memmem(chunk, got, text, length))
			return true;
	}
	return false;
}

bool image_mentions(const struct image *image, const char *text)
{
	u64 budget = MAX_SECTION_SIZE;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, &header)) {
		u64 size = header.sh_type == SHT_STRTAB ? min(header.sh_size, budget) : 0;

		if (range_mentions(image->fd, header.sh_offset, size, text))
			return true;
		budget -= size;
	}
	return false;
}
