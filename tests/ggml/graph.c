// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Usage: ggml-graph THREADS cpu|blas TOKENS:BLOCKS...
 * Builds and runs one graph for each TOKENS:BLOCKS, and prints its nodes as lines of JSON.
 */
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-blas.h>
#include <ggml-cpu.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WIDTH	    128
#define HIDDEN	    256
#define ARENA_BYTES (4 << 20)

struct weights {
	struct ggml_tensor *norm, *up, *gate, *down;
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static struct ggml_context *new_context(void *arena)
{
	return ggml_init((struct ggml_init_params){ ARENA_BYTES, arena, true });
}

static struct weights make_weights(ggml_backend_t cpu)
{
	struct ggml_context *context = new_context(NULL);
	struct weights weights = {
		.norm = ggml_new_tensor_1d(context, GGML_TYPE_F32, WIDTH),
		.up = ggml_new_tensor_2d(context, GGML_TYPE_Q4_0, WIDTH, HIDDEN),
		.gate = ggml_new_tensor_2d(context, GGML_TYPE_F16, WIDTH, HIDDEN),
		.down = ggml_new_tensor_2d(context, GGML_TYPE_Q8_0, HIDDEN, WIDTH),
	};
	ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, cpu);

	ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
	ggml_backend_buffer_clear(buffer, 0);
	return weights;
}

/* It has a fused pair, a unary and a gated operator, views, and two nodes of one name. */
static struct ggml_tensor *add_block(struct ggml_context *context, const struct weights *weights,
				     struct ggml_tensor *input, int block)
{
	struct ggml_tensor *x, *up, *gate;

	x = ggml_format_name(ggml_rms_norm(context, input, 1e-5F), "rms-%d", block);
	x = ggml_format_name(ggml_mul(context, x, weights->norm), "norm-%d", block);
	up = ggml_format_name(ggml_mul_mat(context, weights->up, x), "up-%d", block);
	up = ggml_format_name(ggml_relu(context, up), "up-%d", block);
	gate = ggml_format_name(ggml_mul_mat(context, weights->gate, x), "gate-%d", block);
	x = ggml_format_name(ggml_swiglu_split(context, up, gate), "glu-%d", block);
	x = ggml_format_name(ggml_mul_mat(context, weights->down, x), "down-%d", block);
	x = ggml_transpose(context, ggml_reshape_3d(context, x, WIDTH / 2, 2, input->ne[1]));
	x = ggml_format_name(ggml_cont(context, x), "cont-%d", block);
	x = ggml_reshape_2d(context, x, WIDTH, input->ne[1]);
	return ggml_format_name(ggml_add(context, x, input), "out-%d", block);
}

static void print_shape(const char *separator, const struct ggml_tensor *tensor)
{
	printf("%s%s[%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "]", separator,
	       ggml_type_name(tensor->type), tensor->ne[0], tensor->ne[1], tensor->ne[2],
	       tensor->ne[3]);
}

static void print_nodes(ggml_backend_sched_t scheduler, struct ggml_cgraph *graph)
{
	for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
		struct ggml_tensor *node = ggml_graph_node(graph, i);

		printf("%s[\"%s\", \"%s\", \"%s\", \"", i ? ", " : "", node->name,
		       ggml_op_desc(node),
		       ggml_backend_name(ggml_backend_sched_get_tensor_backend(scheduler, node)));
		for (int j = 0; j < GGML_MAX_SRC && node->src[j]; j++)
			print_shape(j ? " " : "", node->src[j]);
		print_shape("\", \"", node);
		printf("\"]");
	}
}

static void run(ggml_backend_sched_t scheduler, const struct weights *weights, long tokens,
		long blocks)
{
	/* Like llama.cpp's, each graph lies where the one before did. */
	static _Alignas(GGML_MEM_ALIGN) char arena[ARENA_BYTES];
	struct ggml_context *context = new_context(arena);
	struct ggml_cgraph *graph = ggml_new_graph(context);
	struct ggml_tensor *input = ggml_new_tensor_2d(context, GGML_TYPE_F32, WIDTH, tokens);
	struct ggml_tensor *output = input;
	int64_t before;

	ggml_set_input(input);
	for (int block = 0; block < blocks; block++)
		output = add_block(context, weights, output, block);
	ggml_build_forward_expand(graph, output);
	ggml_backend_sched_reset(scheduler);
	GGML_ASSERT(ggml_backend_sched_alloc_graph(scheduler, graph));
	ggml_set_zero(input);
	before = now();
	GGML_ASSERT(ggml_backend_sched_graph_compute(scheduler, graph) == GGML_STATUS_SUCCESS);
	printf("{\"before\": %" PRId64 ", \"after\": %" PRId64 ", \"tid\": %d, \"nodes\": [",
	       before, now(), gettid());
	print_nodes(scheduler, graph);
	printf("]}\n");
	fflush(stdout);
	ggml_free(context);
}

int main(int argc, char **argv)
{
	ggml_backend_t backends[2];
	ggml_backend_sched_t scheduler;
	struct weights weights;
	int count = 0;

	GGML_ASSERT(argc > 3);
	if (!strcmp(argv[2], "blas"))
		backends[count++] = ggml_backend_blas_init();
	backends[count++] = ggml_backend_cpu_init();
	ggml_backend_cpu_set_n_threads(backends[count - 1], (int)strtol(argv[1], NULL, 10));
	weights = make_weights(backends[count - 1]);
	scheduler =
		ggml_backend_sched_new(backends, NULL, count, GGML_DEFAULT_GRAPH_SIZE, false, true);
	for (int i = 3; i < argc; i++) {
		char *colon;
		long tokens = strtol(argv[i], &colon, 10);

		GGML_ASSERT(*colon == ':');
		run(scheduler, &weights, tokens, strtol(colon + 1, NULL, 10));
	}
	/* A backend's name can be read only while the process lives. */
	while (getchar() != EOF)
		;
	return 0;
}
