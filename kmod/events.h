/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The trace events. The layer is printed last, so that its text cannot pass for another field. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nnsnoop

#if !defined(NNSNOOP_KMOD_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define NNSNOOP_KMOD_EVENTS_H

#include <linux/tracepoint.h>

#include "kmod/compat.h"

/* clang-format off */
TRACE_EVENT(inference_begin,
	TP_PROTO(u64 key, u32 network),
	TP_ARGS(key, network),
	TP_STRUCT__entry(
		__field(u64, key)
		__field(u32, network)
	),
	TP_fast_assign(
		__entry->key = key;
		__entry->network = network;
	),
	TP_printk("key=0x%llx network=%u", __entry->key, __entry->network)
);

TRACE_EVENT(inference_end,
	TP_PROTO(u64 key, u32 network, u64 duration_ns, bool unfinished),
	TP_ARGS(key, network, duration_ns, unfinished),
	TP_STRUCT__entry(
		__field(u64, key)
		__field(u32, network)
		__field(u32, unfinished)
		__field(u64, duration_ns)
	),
	TP_fast_assign(
		__entry->key = key;
		__entry->network = network;
		__entry->unfinished = unfinished;
		__entry->duration_ns = duration_ns;
	),
	TP_printk("key=0x%llx network=%u duration_ns=%llu unfinished=%u", __entry->key,
		  __entry->network, __entry->duration_ns, __entry->unfinished)
);

TRACE_EVENT(workload_begin,
	TP_PROTO(u64 key, u32 network, u32 step, const char *layer, const char *backend),
	TP_ARGS(key, network, step, layer, backend),
	TP_STRUCT__entry(
		__field(u64, key)
		__field(u32, network)
		__field(u32, step)
		__string(layer, layer)
		__string(backend, backend)
	),
	TP_fast_assign(
		__entry->key = key;
		__entry->network = network;
		__entry->step = step;
		assign_string(layer);
		assign_string(backend);
	),
	TP_printk("key=0x%llx network=%u step=%u backend=%s layer=%s", __entry->key,
		  __entry->network, __entry->step, __get_str(backend), __get_str(layer))
);

TRACE_EVENT(workload_end,
	TP_PROTO(u64 key, u32 network, u32 step, const char *layer, const char *backend,
		 u64 duration_ns, bool unfinished),
	TP_ARGS(key, network, step, layer, backend, duration_ns, unfinished),
	TP_STRUCT__entry(
		__field(u64, key)
		__field(u32, network)
		__field(u32, step)
		__string(layer, layer)
		__string(backend, backend)
		__field(u64, duration_ns)
		__field(u32, unfinished)
	),
	TP_fast_assign(
		__entry->key = key;
		__entry->network = network;
		__entry->step = step;
		assign_string(layer);
		assign_string(backend);
		__entry->duration_ns = duration_ns;
		__entry->unfinished = unfinished;
	),
	TP_printk("key=0x%llx network=%u step=%u duration_ns=%llu unfinished=%u backend=%s layer=%s",
		  __entry->key, __entry->network, __entry->step, __entry->duration_ns,
		  __entry->unfinished, __get_str(backend), __get_str(layer))
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH kmod
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
