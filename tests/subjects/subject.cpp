// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The program that end-to-end tests trace. It runs the commands in its arguments, or else those on
 * standard input, one a line; see the table at the end. It prints what it saw for itself:
 *
 *	saw pid PID
 *	saw inference NETWORK TID BEFORE AFTER ok|failed|threw
 *	saw done			after each command
 */
#include <cstdio>
#include <ctime>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "network.h"

using Words = std::istringstream;

struct Subject {
	armnn::IRuntime::CreationOptions options = runtime_options();
	armnn::IRuntimePtr runtime{ nullptr, armnn::IRuntime::Destroy };
	std::map<std::string, Network> networks;
	Mode load_mode = Mode::Sync;
	cpu_set_t allowed_cpus{};
	int cpu = 0;

	void execute(const std::string &line);
	void infer(const std::string &name);
	void infer(const std::string &name, Network &network);
	void infer_with_callback(const std::string &name, const std::function<void()> &callback);
	void move_to_next_cpu();

	void timeline(Words &words);
	void gatord(Words &words);
	void mode(Words &words);
	void load(Words &words);
	void preimport(Words &words);
	void unload(Words &words);
	void run(Words &words);
	void spin(Words &words);
	void reject(Words &words);
	void fail(Words &words);
	void hold(Words &words);
	void hop(Words &words);
	void fault(Words &words);
	void threads(Words &words);
	void serve(Words &words);
	void fork(Words &words);
	void leave(Words &words);
	void exec(Words &words);
	void churn(Words &words);
};

template <typename T = std::string> static T next(Words &words)
{
	T value{};

	if (!(words >> value))
		throw std::invalid_argument("too few arguments: " + words.str());
	return value;
}

static void say_done()
{
	puts("saw done");
	fflush(stdout);
}

static void in_child(const std::function<void()> &work)
{
	int status = 0;

	fflush(stdout);
	pid_t child = fork();

	if (!child) {
		work();
		_exit(fflush(stdout));
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		throw std::runtime_error("a child failed");
}

static long long now()
{
	timespec time{};

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

void Subject::infer(const std::string &name)
{
	infer(name, networks.at(name));
}

void Subject::infer(const std::string &name, Network &network)
{
	const char *outcome = "ok";
	long long before = now();

	try {
		if (network.call() != armnn::Status::Success)
			outcome = "failed";
	} catch (const std::exception &) {
		outcome = "threw";
	}
	printf("saw inference %s %d %lld %lld %s\n", name.c_str(), gettid(), before, now(),
	       outcome);

	/* Arm NN's own timeline runs out of buffers unless its sender gets time to empty them. */
	if (options.m_ProfilingOptions.m_EnableProfiling)
		usleep(20000);
}

/* @callback runs inside the second Debug workload of a "debug" graph. */
void Subject::infer_with_callback(const std::string &name, const std::function<void()> &callback)
{
	armnn::NetworkId id = networks.at(name).id;
	int calls = 0;

	runtime->RegisterDebugCallback(id, [&](auto...) {
		if (++calls == 2)
			callback();
	});
	infer(name);
	runtime->RegisterDebugCallback(id, [](auto...) {});
}

void Subject::move_to_next_cpu()
{
	cpu_set_t one;

	if (!CPU_COUNT(&allowed_cpus))
		sched_getaffinity(0, sizeof(allowed_cpus), &allowed_cpus);
	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, &allowed_cpus));
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		throw std::runtime_error("cannot move to another CPU");
}

/* timeline PATH: have Arm NN write its own timeline. Comes before the first load. */
void Subject::timeline(Words &words)
{
	auto &profiling = options.m_ProfilingOptions;

	profiling.m_FileOnly = true;
	profiling.m_OutgoingCaptureFile = next(words);
	gatord(words);
}

/* gatord: have Arm NN send its own timeline to gatord's socket. Comes before the first load. */
void Subject::gatord(Words &)
{
	auto &profiling = options.m_ProfilingOptions;
	const sched_param urgent{ 1 }, normal{ 0 };

	profiling.m_EnableProfiling = profiling.m_TimelineEnabled = true;

	/* Arm NN throws if its sender falls behind, so the sender gets to preempt this thread. */
	move_to_next_cpu();
	sched_setscheduler(0, SCHED_FIFO, &urgent);
	runtime = armnn::IRuntime::Create(options);
	sched_setscheduler(0, SCHED_OTHER, &normal);
}

/* mode sync|async: how later networks are loaded and called. */
void Subject::mode(Words &words)
{
	static const std::map<std::string, Mode> modes = {
		{ "sync", Mode::Sync },
		{ "async", Mode::Async },
	};

	load_mode = modes.at(next(words));
}

/* load NETWORK KIND [ARGUMENT] */
void Subject::load(Words &words)
{
	std::string name = next(words);
	std::string kind = next(words);
	std::string argument;

	std::getline(words >> std::ws, argument);
	if (!runtime)
		runtime = armnn::IRuntime::Create(options);

	Blueprint graph = make_graph(kind, argument);
	Network &network = networks.try_emplace(name, *runtime, graph, load_mode).first->second;

	/* Without a callback, Debug layers print their tensors. */
	if (graph.debug)
		runtime->RegisterDebugCallback(network.id, [](auto...) {});
}

/* preimport NETWORK INPUTS OUTPUTS: a digit per tensor, 1 to import it and 0 to have it copied. */
void Subject::preimport(Words &words)
{
	Network &network = networks.at(next(words));
	std::string inputs = next(words);

	network.preimport(inputs, next(words));
}

/* unload NETWORK */
void Subject::unload(Words &words)
{
	std::string name = next(words);
	armnn::NetworkId id = networks.at(name).id;

	networks.erase(name);
	runtime->UnloadNetwork(id);
}

/* run NETWORK COUNT */
void Subject::run(Words &words)
{
	std::string name = next(words);

	for (int count = next<int>(words); count; count--)
		infer(name);
}

/* spin NETWORK: run, silently, until killed. */
void Subject::spin(Words &words)
{
	Network &network = networks.at(next(words));

	while (network.call() == armnn::Status::Success)
		usleep(1000);
	throw std::runtime_error("an inference failed");
}

/* reject NETWORK: a call without inputs, which the runtime refuses. */
void Subject::reject(Words &words)
{
	std::string name = next(words);
	armnn::InputTensors inputs;

	inputs.swap(networks.at(name).inputs);
	infer(name);
	inputs.swap(networks.at(name).inputs);
}

/* fail NETWORK caught|unwinding: a workload throws. Arm NN catches only runtime errors. */
void Subject::fail(Words &words)
{
	std::string name = next(words);
	bool caught = next(words) == "caught";

	infer_with_callback(name, [caught] {
		if (caught)
			throw std::runtime_error("thrown on purpose");
		throw std::logic_error("thrown on purpose");
	});
}

/* hold NETWORK: say "done" inside a workload, and stay there until a line of input comes. */
void Subject::hold(Words &words)
{
	infer_with_callback(next(words), [] {
		std::string line;

		say_done();
		std::getline(std::cin, line);
	});
}

/* hop NETWORK COUNT: change CPU in the middle of each inference. */
void Subject::hop(Words &words)
{
	std::string name = next(words);

	for (int count = next<int>(words); count; count--)
		infer_with_callback(name, [this] { move_to_next_cpu(); });
}

/* fault NETWORK PATH: a workload touches a page of this file, which is not in the page cache. */
void Subject::fault(Words &words)
{
	std::string name = next(words);
	int file = open(next(words).c_str(), O_RDONLY);
	void *page = mmap(nullptr, 1, PROT_READ, MAP_SHARED, file, 0);

	if (page == MAP_FAILED || fsync(file) || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED))
		throw std::runtime_error("cannot map and evict the file");
	infer_with_callback(
		name, [page] { [[maybe_unused]] char byte = *static_cast<volatile char *>(page); });
	munmap(page, 1);
	close(file);
}

/*
 * threads COUNT NETWORK...: a thread "worker-N" per word. Those that share a network take turns,
 * unless it is asynchronous.
 */
void Subject::threads(Words &words)
{
	int count = next<int>(words);
	std::map<std::string, std::mutex> turns;
	std::vector<std::pair<std::string, Network>> callers;
	std::vector<std::thread> workers;

	for (std::string name; words >> name;)
		callers.emplace_back(name, networks.at(name).share());
	for (auto &caller : callers) {
		std::string title = "worker-" + std::to_string(workers.size());

		workers.emplace_back([this, count, &caller, title, turn = &turns[caller.first]] {
			pthread_setname_np(pthread_self(), title.c_str());
			for (int i = 0; i < count; i++) {
				std::unique_lock<std::mutex> lock(*turn, std::defer_lock);

				sched_yield();
				if (caller.second.mode != Mode::Async)
					lock.lock();
				infer(caller.first, caller.second);
			}
		});
	}
	for (auto &worker : workers)
		worker.join();
}

/* serve: run the commands on standard input, then exit. */
void Subject::serve(Words &)
{
	for (std::string line; std::getline(std::cin, line);)
		execute(line);
	exit(0);
}

/* fork NETWORK COUNT: a child runs the network that it inherited. */
void Subject::fork(Words &words)
{
	in_child([&] { run(words); });
}

/* leave: the main thread exits, and another takes the commands. */
void Subject::leave(Words &words)
{
	std::thread([this, &words, main_thread = pthread_self()] {
		pthread_join(main_thread, nullptr);
		say_done();
		serve(words);
	}).detach();
	/* pthread_exit() would unwind the stack, and destroy this subject. */
	syscall(SYS_exit, 0);
}

/* exec: a thread other than the main one starts this program afresh. */
void Subject::exec(Words &)
{
	std::thread([] {
		execl("/proc/self/exe", "subject", "mode sync", "serve", nullptr);
	}).join();
	throw std::runtime_error("cannot exec");
}

/* churn COUNT: that many networks, each run silently by a new thread and by a new process. */
void Subject::churn(Words &words)
{
	for (int count = next<int>(words); count; count--) {
		Words loading("churn chain 1"), unloading("churn");
		auto call = [this] {
			if (networks.at("churn").call() != armnn::Status::Success)
				abort();
		};

		load(loading);
		std::thread(call).join();
		in_child(call);
		unload(unloading);
	}
}

void Subject::execute(const std::string &line)
{
	static const std::map<std::string, void (Subject::*)(Words &)> commands = {
		{ "timeline", &Subject::timeline }, { "load", &Subject::load },
		{ "unload", &Subject::unload },	    { "run", &Subject::run },
		{ "spin", &Subject::spin },	    { "reject", &Subject::reject },
		{ "fail", &Subject::fail },	    { "hold", &Subject::hold },
		{ "hop", &Subject::hop },	    { "threads", &Subject::threads },
		{ "mode", &Subject::mode },	    { "preimport", &Subject::preimport },
		{ "serve", &Subject::serve },	    { "fork", &Subject::fork },
		{ "leave", &Subject::leave },	    { "exec", &Subject::exec },
		{ "churn", &Subject::churn },	    { "gatord", &Subject::gatord },
		{ "fault", &Subject::fault },
	};
	Words words(line);

	(this->*commands.at(next(words)))(words);
	say_done();
}

int main(int argc, char **argv)
{
	try {
		Subject subject;

		printf("saw pid %d\n", getpid());
		for (int i = 1; i < argc; i++)
			subject.execute(argv[i]);
		for (std::string line; argc == 1 && std::getline(std::cin, line);)
			subject.execute(line);
	} catch (const std::exception &error) {
		fprintf(stderr, "subject: %s\n", error.what());
		return 1;
	}
	return 0;
}
