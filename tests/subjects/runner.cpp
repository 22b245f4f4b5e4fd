// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * runner KIND ARGUMENT THREADS [profiler | timeline PATH]: the program that benchmarks time. Each
 * thread has a network of its own. For each line of input it answers with one:
 *
 *	NANOSECONDS	runs flat out for that long; answers INFERENCES ELAPSED_NANOSECONDS
 *	profile		answers with the JSON profiler's report on the first network
 */
#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <iostream>
#include <sstream>
#include <thread>

#include <pthread.h>
#include <unistd.h>

#include "network.h"

using Clock = std::chrono::steady_clock;

class Team
{
      public:
	explicit Team(std::deque<Network> &networks) : networks(networks)
	{
		pthread_barrier_init(&barrier, nullptr, networks.size());
		for (size_t i = 1; i < networks.size(); i++)
			std::thread([this, i] {
				for (;;)
					work(this->networks[i]);
			}).detach();
	}

	void run(std::chrono::nanoseconds duration)
	{
		Clock::time_point start = Clock::now();

		nr_inferences = 0;
		deadline = start + duration;
		work(networks[0]);
		duration = Clock::now() - start;
		std::cout << nr_inferences << ' ' << duration.count() << std::endl;
	}

      private:
	void work(Network &network)
	{
		long count = 0;

		pthread_barrier_wait(&barrier);
		do {
			if (network.call() != armnn::Status::Success)
				abort();
			count++;
		} while (Clock::now() < deadline);
		nr_inferences += count;
		pthread_barrier_wait(&barrier);
	}

	std::deque<Network> &networks;
	pthread_barrier_t barrier{};
	Clock::time_point deadline;
	std::atomic<long> nr_inferences{ 0 };
};

static void print_profile(const armnn::IProfiler &profiler)
{
	std::ostringstream report;

	profiler.Print(report);
	std::string text = report.str();

	std::replace(text.begin(), text.end(), '\n', ' ');
	std::cout << text << std::endl;
}

static void serve(const std::vector<std::string> &arguments)
{
	std::string mode = arguments.size() > 3 ? arguments[3] : "";
	auto options = runtime_options();
	std::deque<Network> networks;

	if (mode == "timeline") {
		auto &profiling = options.m_ProfilingOptions;

		profiling.m_EnableProfiling = profiling.m_TimelineEnabled = true;
		profiling.m_FileOnly = true;
		profiling.m_OutgoingCaptureFile = arguments.at(4);
	}
	auto runtime = armnn::IRuntime::Create(options);

	for (int i = std::stoi(arguments.at(2)); i; i--) {
		networks.emplace_back(*runtime, make_graph(arguments[0], arguments[1]));
		runtime->GetProfiler(networks.back().id)->EnableProfiling(mode == "profiler");
	}
	Team team(networks);

	std::cout << "ready" << std::endl;
	for (std::string line; std::getline(std::cin, line);) {
		if (line == "profile")
			print_profile(*runtime->GetProfiler(networks[0].id));
		else
			team.run(std::chrono::nanoseconds(std::stoll(line)));
	}
	/* A profiler prints every event when it is destroyed. */
	_exit(0);
}

int main(int argc, char **argv)
{
	try {
		serve({ argv + 1, argv + argc });
	} catch (const std::exception &error) {
		std::cerr << "runner: " << error.what() << std::endl;
	}
	return 1;
}
