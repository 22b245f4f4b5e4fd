# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Writes a GGUF file of the llama architecture, with random weights and no vocabulary."""
import math
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy

ALIGNMENT = 32
HEAD_WIDTH = 64
UINT32, STRING, FLOAT32 = 4, 8, 6
F32, F16 = 0, 1


class Size(NamedTuple):
    blocks: int
    width: int
    hidden: int
    vocabulary: int


def tensor_shapes(size: Size) -> dict[str, tuple[int, ...]]:
    """Innermost dimension first, as ggml counts."""
    width, table = size.width, (size.width, size.vocabulary)
    block: dict[str, tuple[int, ...]] = {
        "attn_norm": (width,), "ffn_norm": (width,), "ffn_down": (size.hidden, width),
        **{f"attn_{part}": (width, width) for part in ("q", "k", "v", "output")},
        **{f"ffn_{part}": (width, size.hidden) for part in ("gate", "up")}}
    return {"token_embd": table, "output_norm": (width,), "output": table,
            **{f"blk.{i}.{name}": block[name] for i in range(size.blocks) for name in block}}


def parameters(size: Size) -> int:
    return sum(map(math.prod, tensor_shapes(size).values()))


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def setting(key: str, value: object) -> bytes:
    if isinstance(value, str):
        return string(key) + struct.pack("<I", STRING) + string(value)
    if isinstance(value, float):
        return string(key) + struct.pack("<If", FLOAT32, value)
    return string(key) + struct.pack("<II", UINT32, value)


def header(size: Size) -> bytes:
    settings = {"general.architecture": "llama", "tokenizer.ggml.model": "no_vocab",
                "llama.vocab_size": size.vocabulary, "llama.context_length": 2048,
                "llama.block_count": size.blocks, "llama.embedding_length": size.width,
                "llama.feed_forward_length": size.hidden,
                "llama.attention.head_count": size.width // HEAD_WIDTH,
                "llama.attention.layer_norm_rms_epsilon": 1e-5}
    shapes = tensor_shapes(size)
    data = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(settings))
    data += b"".join(setting(key, value) for key, value in settings.items())
    offset = 0
    for name, shape in shapes.items():
        kind, item_bytes = (F32, 4) if len(shape) == 1 else (F16, 2)
        data += string(f"{name}.weight")
        data += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)
        offset += math.prod(shape) * item_bytes  # whole heads, so it stays aligned
    return data + bytes(-len(data) % ALIGNMENT)


def write_model(path: Path, size: Size) -> Path:
    random = numpy.random.default_rng(0)
    with path.open("wb") as file:
        file.write(header(size))
        for shape in tensor_shapes(size).values():
            values = (random.random(shape, dtype=numpy.float32) - 0.5) / 16
            file.write(values.astype("<f4" if len(shape) == 1 else "<f2").tobytes())
    return path


def quantise(programs: Path, model: Path, kind: str) -> Path:
    path = model.with_suffix(f".{kind}.gguf")
    subprocess.run([programs / "llama-quantize", "--pure", model, path, kind], check=True,
                   capture_output=True)
    return path
