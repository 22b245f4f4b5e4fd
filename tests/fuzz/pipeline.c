// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tests/fuzz/pipeline.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/ggml.h"
#include "tests/fuzz/harness.h"
#include "timeline/check.h"
#include "timeline/reader.h"

#define ROLE(name) [name] = { .role = (name) }
#define ARMNN_SITES                                                                             \
	.sites = { ROLE(SITE_BEGIN),  ROLE(SITE_FIRST),                                         \
		   ROLE(SITE_STEP),   ROLE(SITE_END),                                           \
		   ROLE(SITE_THROW),  ROLE(SITE_LOAD),                                          \
		   ROLE(SITE_RETIRE), [SITE_ASYNC_BEGIN] = { .role = SITE_BEGIN, .path = 1 } }, \
	.nr_sites = NR_RUNTIME_SITES
#define FUNCTION_SITES(index)                                         \
	{ .role = SITE_CALL, .path = !(index), .function = (index) }, \
		{ .role = SITE_RETURN, .function = (index) },         \
	{                                                             \
		.role = SITE_TAIL_CALL, .function = (index)           \
	}

static const char *const data_types[] = { "Float16", "Float32" };

/* The objects of graph.c are laid out like this. */
static const struct plan armnn_plan = {
	.runtime = &armnn_runtime,
	.version = "ABI 22",
	ARMNN_SITES,
	.layout = {
		.parts = LAYOUT_GRAPH | LAYOUT_BACKEND | LAYOUT_SLOTS | LAYOUT_TENSORS |
			 LAYOUT_OVERRIDES | LAYOUT_COPIES,
		.paths = { { MAX_QUEUES, { 0, 16, 32 } }, { 1, { 16 } } },
		.identity = { 1, { 48 } },
		.graph = { 1, { 56 } },
		.node_layer = 16,
		.layer_name = 0, .layer_backend = 8, .layer_inputs = 16, .layer_outputs = 32,
		.layer_type = 48,
		.input_size = 48, .input_is_overridden = 8, .input_override = 16,
		.output_size = 8, .handler_tensor = 8,
		.tensor_rank = 4, .tensor_dimensions = 8,
	},
	.operators = { "Input", "Output", "Constant", "Addition" },
	.nr_operators = 4,
	.data_types = data_types,
	.nr_data_types = ARRAY_SIZE(data_types),
};

static const struct plan bare_plan = { &armnn_runtime, ARMNN_SITES, .missing = "layers (why)" };

static const struct plan ggml_plan = {
	.runtime = &ggml_runtime,
	.sites = { ROLE(SITE_GRAPH), ROLE(SITE_GRAPH_END), ROLE(SITE_SPLIT), ROLE(SITE_SPLIT_END),
		   ROLE(SITE_NODE), [SITE_FUSED_NODE] = { .role = SITE_NODE, .path = NODE_FUSED } },
	.nr_sites = NR_RUNTIME_SITES,
	.layout = { LAYOUT_GGML, .ggml = { .op = 4,
					   .sizes = 8,
					   .parameters = 40,
					   .sources = 48,
					   .name = 80,
					   .graph_nodes = 8 } },
	.operators = { "NONE", "MUL_MAT", "UNARY",
		       "GLU", [FIRST_UNARY_OP] = "RELU", [FIRST_GLU_OP] = "SWIGLU" },
	.nr_operators = MAX_OPERATORS,
	.type_names = { "f32", "a_name_that_is_as_long_as_a_types_name_can_be__" },
};

static const struct plan function_plan = {
	.runtime = &function_runtime,
	.sites = { FUNCTION_SITES(0), FUNCTION_SITES(1), FUNCTION_SITES(2) },
	.nr_sites = 3 * NR_FUNCTIONS,
};

static const struct function_table functions = {
	{ { "infer", true, true }, { "load", false, true, 0 }, { "step", false, true, 2 } },
	NR_FUNCTIONS,
	4,
};

const struct plan *const pipeline_plans[NR_LIBRARIES] = { &armnn_plan, &bare_plan, &ggml_plan,
							  &function_plan };

static int write_packets(struct packet_output *output, const void *data, size_t size)
{
	require(fwrite(data, 1, size, container_of(output, struct recording, output)->file) ==
		size);
	return 0;
}

static int flush_packets(struct packet_output *output)
{
	return 0;
}

struct sink *recording_start(struct recording *recording)
{
	*recording = (struct recording){ { write_packets, flush_packets } };
	recording->file = open_memstream(&recording->data, &recording->size);
	require(!timeline_writer_new(&recording->output, 1, "fuzzer", &recording->writer));
	return timeline_writer_sink(recording->writer);
}

void recording_finish(struct recording *recording)
{
	require(!sink_call(timeline_writer_sink(recording->writer), flush));
	timeline_writer_free(recording->writer);
	require(!fclose(recording->file));
}

void pipeline_start(struct pipeline *pipeline, u8 options)
{
	pipeline->decoder = (struct decoder){
		.sink = recording_start(&pipeline->recording),
		.functions = &functions,
		.omits_steps = options & WITHOUT_STEPS,
		.sampling = options & WITH_SAMPLING ? "1s/60s" : NULL,
		.wants_workers = options & WITH_WORKERS,
		.max_inferences = options & WITH_LIMIT ? 3 : 0,
	};
	memcpy(pipeline->decoder.plans, pipeline_plans, sizeof(pipeline_plans));
	decoder_open_window(&pipeline->decoder, 0);
}

int pipeline_add(struct pipeline *pipeline, const struct record_header *header, size_t size)
{
	void *copy = malloc(size);
	int err;

	require(copy);
	err = decoder_add(&pipeline->decoder, memcpy(copy, header, size), size,
			  FIRST_PID + header->process, FIRST_PID + header->thread);
	free(copy);
	return err;
}

void pipeline_finish(struct pipeline *pipeline, u64 time)
{
	struct decoder *decoder = &pipeline->decoder;
	struct traced_thread *thread;

	hashmap_for_each(&decoder->threads, thread)
		require(!hits_give_up(decoder, thread, "the capture ended", time));
	require(!decoder_note_losses(decoder, 0, 0, time));
	decoder_release(decoder);
	recording_finish(&pipeline->recording);
}

struct tally {
	struct sink sink;
	u64 inferences, losses;
};

static int count_inference(struct sink *sink, const struct inference *inference)
{
	require(inference->start_ns <= inference->end_ns);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		require(inference->start_ns <= execution->start_ns);
		require(execution->start_ns <= execution->end_ns);
		require(execution->end_ns <= inference->end_ns);
	}
	container_of(sink, struct tally, sink)->inferences++;
	return 0;
}

static int count_loss(struct sink *sink, const struct loss *loss)
{
	require(loss->start_ns <= loss->end_ns);
	container_of(sink, struct tally, sink)->losses++;
	return 0;
}

void pipeline_verify(const struct pipeline *pipeline)
{
	const struct capture_totals *totals = &pipeline->decoder.totals;
	struct tally tally = { { .inference = count_inference, .loss = count_loss } };
	static struct scratch capture;
	struct read_summary summary;
	char verdict[1024] = "";
	FILE *out = fmemopen(verdict, sizeof(verdict) - 1, "w");
	int nr_problems;

	scratch_fill(&capture, pipeline->recording.data, pipeline->recording.size);
	require(!timeline_read_fd(capture.fd, &tally.sink, &summary));
	require(!summary.cut && !summary.stray_links && !summary.unplaced);
	require(tally.inferences == totals->inferences + totals->spans);
	require(tally.losses == totals->nr_losses);
	nr_problems = timeline_check(capture.path, out);
	fclose(out);
	if (nr_problems)
		harness_fail(__FILE__, __LINE__, verdict);
}
