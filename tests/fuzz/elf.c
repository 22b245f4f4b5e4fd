// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A library is too large to mutate whole, and nearly all of it is never looked at. So the input
 * picks a file and what to derive from it, and then lists patches to the parts that are read.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/instruction.h"
#include "runtime/functions.h"
#include "support/sample.h"
#include "tests/fuzz/harness.h"
#include "util/array.h"
#include "util/hashmap.h"

#define MAX_FILES   32
#define MAX_PATCHES 32

struct choice {
	u8 file : 7;
	u8 is_glob : 1;
	u8 function; /* the one to trace by name, or 0 for the runtime's plan */
};

enum place {
	IN_CODE,
	IN_CODE_FROM_CODE, /* the bytes are those of another instruction */
	IN_HEADERS,
	IN_SECTION_TABLE,
	IN_SECTION, /* and onwards, by the index in @tables */
};

static const char *const tables[] = { ".eh_frame", ".gcc_except_table", ".dynsym",  ".dynstr",
				      ".rela.dyn", ".rela.plt",		".dynamic", ".rodata" };

struct patch {
	u8 place, length;
	u8 where[3];
	u8 bytes[11];
};

struct range {
	u64 offset, size;
};

static struct file {
	struct scratch copy;
	const u8 *original;
	size_t size;
	struct image *image; /* of the original */
	bool has_runtime;
	u64 *instructions; /* the offsets of those that the runtime's plan depends on */
	size_t nr_instructions, instruction_capacity;
	struct range tables[ARRAY_SIZE(tables)];
} files[MAX_FILES], *watched;
static size_t nr_files;
static struct hashmap seen;

ssize_t __real_pread(int fd, void *buffer, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset);

ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset)
{
	if (watched && size == MAX_INSTRUCTION_SIZE && !hashmap_get(&seen, offset)) {
		require(!hashmap_put(&seen, offset, watched));
		require(!array_reserve(watched->instructions, watched->instruction_capacity,
				       watched->nr_instructions + 1));
		watched->instructions[watched->nr_instructions++] = offset;
	}
	return __real_pread(fd, buffer, size, offset);
}

static void find_tables(struct file *file)
{
	const Elf64_Ehdr *header = (const void *)file->original;
	const Elf64_Shdr *sections = (const void *)(file->original + header->e_shoff);
	const char *names = (const char *)file->original + sections[header->e_shstrndx].sh_offset;

	for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
		for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
			if (!strcmp(names + section->sh_name, tables[i]))
				file->tables[i] =
					(struct range){ section->sh_offset, section->sh_size };
}

void elf_harness_add_file(const char *path)
{
	struct file *file = &files[nr_files++];
	int fd = open(path, O_RDONLY);
	struct plan *plan = NULL;

	require(nr_files <= MAX_FILES && fd >= 0);
	require(!image_open(fd, &file->image) && !image_read_functions(file->image));
	file->size = lseek(fd, 0, SEEK_END);
	file->original = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
	require(file->original != MAP_FAILED);
	scratch_fill(&file->copy, file->original, file->size);
	find_tables(file);
	watched = file;
	file->has_runtime = !plan_derive(fd, &plan);
	watched = NULL;
	hashmap_clear(&seen, NULL);
	free(plan);
}

static const struct symbol *chosen_function(const struct file *file, u8 number)
{
	size_t count;
	const struct symbol *functions = image_functions(file->image, &count);

	return number ? &functions[(number - 1) * count / UINT8_MAX] : NULL;
}

static u64 offset_in_code(const struct file *file, const struct symbol *function, u32 where)
{
	u64 offset = 0;

	if (!function)
		return file->nr_instructions ? file->instructions[where % file->nr_instructions] :
					       0;
	if (image_architecture(file->image) == ARCH_ARM64)
		where *= 4;
	image_code_offset(file->image, function->address + where % (function->size ?: 1), &offset);
	return offset;
}

static u32 get_u24(const u8 *bytes)
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16;
}

static struct range apply(const struct file *file, const struct symbol *function,
			  const struct patch *patch)
{
	const Elf64_Ehdr *header = (const void *)file->original;
	u32 place = patch->place % (IN_SECTION + ARRAY_SIZE(tables)), where = get_u24(patch->where);
	struct range range = { .size = 1 + patch->length % sizeof(patch->bytes) };
	const u8 *bytes = patch->bytes;

	if (place == IN_CODE_FROM_CODE)
		bytes = file->original + offset_in_code(file, NULL, get_u24(bytes));
	if (place <= IN_CODE_FROM_CODE)
		range.offset = offset_in_code(file, function, where);
	else if (place == IN_HEADERS)
		range.offset = where % (header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
	else if (place == IN_SECTION_TABLE)
		range.offset = header->e_shoff + where % (header->e_shnum * sizeof(Elf64_Shdr));
	else
		range.offset = file->tables[place - IN_SECTION].offset +
			       where % (file->tables[place - IN_SECTION].size ?: 1);
	range.size = min(range.size, file->size - range.offset);
	require(pwrite(file->copy.fd, bytes, range.size, range.offset) == (ssize_t)range.size);
	return range;
}

/* What BPF and the decoder rely on without checking. */
static void check_plan(const struct plan *plan, const struct file *file)
{
	const struct object_layout *layout = &plan->layout;

	for (const struct site *site = plan->sites; site < plan->sites + plan->nr_sites; site++) {
		require(site->file_offset < file->size && site->path < MAX_PATHS);
		require(!site_has_key(site->role) || site->key_register < 32);
	}
	for (int i = 0; i < MAX_PATHS; i++)
		require(layout->paths[i].count <= MAX_QUEUES);
	require(layout->graph.length <= MAX_CHAIN && layout->identity.length <= MAX_CHAIN);
	require(!(layout->parts & LAYOUT_SLOTS) || (layout->input_size && layout->output_size));
}

static bool derive(const struct file *file, const struct symbol *function, bool is_glob)
{
	static struct function_table table;
	struct plan *plan;
	char glob[256];
	int err;

	if (function)
		snprintf(glob, sizeof(glob), "%.*s*", (int)strlen(function->name) * 3 / 4,
			 function->name);
	if (function)
		err = functions_derive(
			&table, file->copy.fd,
			&(struct function_request){ "file", is_glob ? glob : function->name }, 1,
			&plan);
	else
		err = plan_derive(file->copy.fd, &plan);
	functions_release(&table);
	require(err != -ENOMEM);
	if (err)
		return false;
	check_plan(plan, file);
	free(plan);
	return true;
}

static bool run(const u8 *data, size_t size)
{
	const struct choice *choice = (const void *)data;
	const struct patch *patches = (const void *)(choice + 1);
	struct range changed[MAX_PATCHES];
	const struct symbol *function;
	const struct file *file;
	size_t count;
	bool is_derived;

	require(nr_files);
	if (size < sizeof(*choice))
		return false;
	file = &files[choice->file % nr_files];
	function = chosen_function(file, choice->function);
	count = min((size - sizeof(*choice)) / sizeof(*patches), MAX_PATCHES);
	for (size_t i = 0; i < count; i++)
		changed[i] = apply(file, function, &patches[i]);
	is_derived = derive(file, function, choice->is_glob);
	for (const struct range *range = changed; range < changed + count; range++)
		require(pwrite(file->copy.fd, file->original + range->offset, range->size,
			       range->offset) == (ssize_t)range->size);
	return is_derived;
}

static void make_seeds(seed_receiver *receive)
{
	for (struct choice choice = { 0 }; choice.file < nr_files; choice.file++) {
		choice.function = 0;
		if (files[choice.file].has_runtime)
			receive(&choice, sizeof(choice));
		for (choice.function = 32; choice.function; choice.function += 32)
			receive(&choice, sizeof(choice));
	}
}

/* Adds a patch, to the code more often than not. Half are of a single byte. */
static size_t mutate(u8 *data, size_t size, size_t capacity, u64 seed)
{
	size_t count, used;
	struct patch *patch;

	if (size < sizeof(struct choice))
		return size;
	count = min((size - sizeof(struct choice)) / sizeof(*patch), MAX_PATCHES - 1);
	used = sizeof(struct choice) + count * sizeof(*patch);
	if (used + sizeof(*patch) > capacity)
		return size;
	patch = (struct patch *)(data + used);
	for (size_t i = 0; i < sizeof(*patch); i++)
		data[used + i] = sample_random(&seed, 256);
	if (sample_random(&seed, 3))
		patch->place = sample_random(&seed, IN_CODE_FROM_CODE + 1);
	if (sample_random(&seed, 2))
		patch->length = patch->place <= IN_CODE_FROM_CODE ? 3 : 0;
	return used + sizeof(*patch);
}

const struct harness elf_harness = { "elf", run, make_seeds, mutate };
