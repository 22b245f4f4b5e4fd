# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the ggml tests share. NNSNOOP_LLAMA is the prefix that llama.cpp is installed in."""
import json
import os
from collections import namedtuple
from pathlib import Path

from support import TestCase
from timeline import layer_of

LLAMA = Path(os.environ["NNSNOOP_LLAMA"])
# Spinning workers take minutes on a machine whose cores are busy.
SLEEPING_WORKERS = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "MKL_NUM_THREADS": "1"}

Node = namedtuple("Node", "name operator backend inputs outputs")


def duration(entity):
    return entity.end.time - entity.start.time


def node_of(execution):
    layer = layer_of(execution)
    return Node(layer["name"], layer["operator"], layer.children[0]["backendId"],
                layer["inputs"], layer["outputs"])


def nodes_of(inference):
    return [node_of(execution) for execution in inference.children]


class GgmlCase(TestCase):
    def reported(self, *arguments):
        report = self.nnsnoop("report", "--json", *arguments, self.output)
        return json.loads(report.stdout)["networks"]
