// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Usage: node devtools.mjs ENGINE TRACE. Prints the threads and slice trees that DevTools would show.
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';

const [engine, path] = process.argv.slice(2);
globalThis.DOMRect ??= class {};
const Trace = await import(pathToFileURL(`${engine}/models/trace/trace.js`));
const model = Trace.TraceModel.Model.createWithAllHandlers();

await model.parse(JSON.parse(fs.readFileSync(path, 'utf8')).traceEvents);
const tree = node => [node.entry.name, node.children.map(tree)];
const threads = Trace.Handlers.Threads.threadsInTrace(model.parsedTrace().data);
console.log(JSON.stringify(threads.map(thread => ({
	pid: thread.pid, tid: thread.tid, name: thread.name, slices: [...thread.tree.roots].map(tree),
}))));
