// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "selftest/subject.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"
#include "util/error.h"

/*
 * Adds up a queue of numbers, and one more. The kernel emulates the branches at the first three
 * sites and single-steps the last, so both ways of getting past a breakpoint are used.
 */
/* clang-format off */
#define LABEL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"

#ifdef __aarch64__
#define KEY_REGISTER 0 /* x0 */
#define SUBJECT_CODE \
	LABEL(subject_begin)	"b 1f\n" \
				"1: ldp x1, x2, [x0]\n" \
				"mov x0, #0\n" \
	LABEL(subject_first)	"b 2f\n" \
				"2: ldr x3, [x1], #8\n" \
	LABEL(subject_workload)	"add x0, x0, x3\n" \
	LABEL(subject_step)	"b 3f\n" \
				"3: cmp x1, x2\n" \
				"b.ne 2b\n" \
	LABEL(subject_end)	"add x0, x0, #1\n" \
				"ret\n"
#else
#define KEY_REGISTER 7 /* rdi */
#define SUBJECT_CODE \
	LABEL(subject_begin)	"jmp 1f\n" \
				"1: mov (%rdi), %rsi\n" \
				"xor %eax, %eax\n" \
	LABEL(subject_first)	"jmp 2f\n" \
				"2: mov (%rsi), %rdx\n" \
				"add $8, %rsi\n" \
	LABEL(subject_workload)	"add %rdx, %rax\n" \
	LABEL(subject_step)	"jmp 3f\n" \
				"3: cmp 8(%rdi), %rsi\n" \
				"jne 2b\n" \
	LABEL(subject_end)	"add $1, %rax\n" \
				"ret\n"
#endif

__asm__(".pushsection .text\n"
	".balign 16\n"
	".type subject_infer, %function\n"
	LABEL(subject_infer)
	SUBJECT_CODE
	LABEL(subject_limit)
	".size subject_infer, . - subject_infer\n"
	".popsection\n");
/* clang-format on */

#pragma GCC visibility push(hidden)
u64 subject_infer(const void *network);
extern const u8 subject_begin[], subject_first[], subject_step[], subject_end[], subject_limit[];
#pragma GCC visibility pop

struct subject_layer {
	const char *name, *backend;
	u32 type;
	/* BPF cannot fault a page in, so the text lives in memory that has been written. */
	char name_text[16], backend_text[16];
};

struct node {
	struct node *next, *previous;
	struct subject_layer *layer;
};

static struct subject_network {
	const u64 *queue_begin, *queue_end; /* first, where the assembly expects them */
	struct node head, nodes[SUBJECT_LAYERS];
	struct subject_layer layers[SUBJECT_LAYERS];
} loaded;

const char *const subject_layer_names[SUBJECT_LAYERS] = { "ones", "tens", "hundreds", "thousands" };
static const u64 workloads[SUBJECT_LAYERS] = { 1, 20, 300, 4000 };

struct structure {
	u32 nr_layers;
};

static int add_layer(const struct plan *plan, const struct layer_record *record,
		     struct network *network, struct structure **structure)
{
	struct layer *layer = network_add_layer(network);

	*structure = *structure ?: calloc(1, sizeof(**structure));
	if (!layer || !*structure)
		return fail_no_memory();
	(*structure)->nr_layers++;
	layer->name = strndup((const char *)(record + 1), record->name_size);
	layer->backend = strndup(record->backend, sizeof(record->backend));
	layer->op = strdup("Addition");
	return layer->name && layer->backend && layer->op ? 0 : fail_no_memory();
}

static int finish(const struct structure_end_record *record, struct network *network,
		  struct structure *structure)
{
	return 0;
}

static bool map_steps(const struct structure *structure, const struct queue_set *queues,
		      const struct begin_detail *begin, struct execution *steps)
{
	for (u32 i = 0; i < structure->nr_layers; i++)
		steps[i] = (struct execution){ .layer = i };
	return begin->lengths[0] == structure->nr_layers;
}

static void release(struct structure *structure)
{
	free(structure);
}

static const struct runtime subject_runtime = {
	.name = "nnsnoop selftest",
	.add_layer = add_layer,
	.finish = finish,
	.map_steps = map_steps,
	.release = release,
};

static void build_network(void)
{
	struct node *last = &loaded.head;

	loaded.queue_begin = workloads;
	loaded.queue_end = workloads + SUBJECT_LAYERS;
	for (int i = 0; i < SUBJECT_LAYERS; i++) {
		struct subject_layer *layer = &loaded.layers[i];

		*layer = (struct subject_layer){ layer->name_text, layer->backend_text,
						 .backend_text = SUBJECT_BACKEND };
		snprintf(layer->name_text, sizeof(layer->name_text), "%s", subject_layer_names[i]);
		loaded.nodes[i] = (struct node){ &loaded.head, last, layer };
		last->next = &loaded.nodes[i];
		last = last->next;
	}
	loaded.head.previous = last;
}

/* The first object is the program itself. */
static int locate_site(struct dl_phdr_info *object, size_t size, void *context)
{
	struct site *site = context;

	site->address -= object->dlpi_addr;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD &&
		    site->address - segment->p_vaddr < segment->p_filesz)
			site->file_offset = site->address - segment->p_vaddr + segment->p_offset;
	}
	return 1;
}

static void add_site(struct plan *plan, enum site_role role, const u8 *code)
{
	struct site *site = &plan->sites[plan->nr_sites++];

	*site = (struct site){ (uintptr_t)code, .role = role, .key_register = KEY_REGISTER };
	dl_iterate_phdr(locate_site, site);
}

void subject_load(struct plan *plan)
{
	build_network();
	*plan = (struct plan){ &subject_runtime, .architecture = HOST_ARCHITECTURE };
	plan->layout = (struct object_layout){
		.parts = LAYOUT_GRAPH | LAYOUT_BACKEND,
		.paths = { { 1, { offsetof(struct subject_network, queue_begin) } } },
		.graph_layers = offsetof(struct subject_network, head),
		.node_layer = offsetof(struct node, layer),
		.layer_name = offsetof(struct subject_layer, name),
		.layer_type = offsetof(struct subject_layer, type),
		.layer_backend = offsetof(struct subject_layer, backend),
	};
	add_site(plan, SITE_BEGIN, subject_begin);
	add_site(plan, SITE_FIRST, subject_first);
	add_site(plan, SITE_STEP, subject_step);
	add_site(plan, SITE_END, subject_end);
}

u64 subject_key(void)
{
	return (uintptr_t)&loaded;
}

u64 subject_run(void)
{
	return subject_infer(&loaded);
}

const u8 *subject_code(size_t *size)
{
	*size = (uintptr_t)subject_limit - (uintptr_t)subject_begin;
	return subject_begin;
}
