/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A 64-bit ELF file, addressed as its own symbols address it. The file may belong to another
 * user and change under us, so it is read with bounds and never mapped.
 */
#ifndef NNSNOOP_BINARY_IMAGE_H
#define NNSNOOP_BINARY_IMAGE_H

#include "util/base.h"

enum architecture {
	ARCH_X86_64,
	ARCH_ARM64,
};

#ifdef __aarch64__
#define HOST_ARCHITECTURE ARCH_ARM64
#else
#define HOST_ARCHITECTURE ARCH_X86_64
#endif

struct symbol {
	const char *name;
	u64 address; /* 0 if another file defines it */
	u64 size;
};

struct image;

/* @fd stays the caller's. Fails with -ENOEXEC if it is no ELF file, -ELIBBAD if a foreign one. */
int image_open(int fd, struct image **result);
void image_close(struct image *image);
enum architecture image_architecture(const struct image *image);
const char *architecture_name(enum architecture architecture);

/* Whether a symbol's name may contain @text. Unlike reading the symbols, it takes no memory. */
bool image_mentions(const struct image *image, const char *text);
/* Comes before any look-up of functions, relocations or dynamic strings. */
int image_read_functions(struct image *image);

/* The string of the dynamic section's entry number @index with @tag, such as DT_NEEDED. */
const char *image_dynamic_string(struct image *image, s64 tag, size_t index);

/* The dynamic linker that a program asks for; NULL if none. */
const char *image_interpreter(struct image *image);

/* The functions that the file defines, by address. */
const struct symbol *image_functions(const struct image *image, size_t *count);
const struct symbol *image_function_at(const struct image *image, u64 address);
/* Finds a function by the start of its name. Parts that the compiler split off do not count. */
const struct symbol *image_find_function(const struct image *image, const char *prefix);

/* Reads up to @size bytes from an executable segment, and returns how many there were. */
size_t image_read_code(const struct image *image, u64 address, void *buffer, size_t size);
/* The same, from memory that the program cannot change once it is loaded. */
size_t image_read_constant(const struct image *image, u64 address, void *buffer, size_t size);
bool image_read_string(const struct image *image, u64 address, char *buffer, size_t size);
/* What the loader stores at @address: a symbol, or with a NULL name an address in this file. */
bool image_relocation(struct image *image, u64 address, struct symbol *target);
bool image_code_offset(const struct image *image, u64 address, u64 *offset);

/* A section's bytes, which last as long as the image; NULL if there are none. */
const u8 *image_section(struct image *image, const char *name, u64 *address, size_t *size);

#endif
