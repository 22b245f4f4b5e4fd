/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The graphs that subjects load. */
#ifndef NNSNOOP_TESTS_SUBJECTS_GRAPHS_H
#define NNSNOOP_TESTS_SUBJECTS_GRAPHS_H

#include <string>
#include <vector>

#include "compat.h"

struct Blueprint {
	armnn::INetworkPtr layers = armnn::INetwork::Create();
	std::vector<armnn::LayerBindingId> inputs, outputs;
	bool debug = false;  /* a Debug layer after every other, which calls back */
	bool import = false; /* use the caller's memory instead of copying it */
};

/*
 * @kind is one of: normalization, conv, classifier, imported, debug, quantized, constants, lanes,
 * split, broken, an input of the data type "typed" @argument,
 * "chain" of @argument layers, eight layers that are "wide" by @argument elements,
 * "random" with the seed @argument, or one layer "named" @argument.
 */
Blueprint make_graph(const std::string &kind, const std::string &argument = "");

#endif
