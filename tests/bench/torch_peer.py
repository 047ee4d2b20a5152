"""Usage: torch_peer.py BATCH FEATURES... STATES
Prints the seconds a frame of supervised training in PyTorch: the same network, loss and optimisers,
on windows that are already made. Its products are in bfloat16 if the processor has that."""

import sys
import time
from pathlib import Path

import torch

FRAMES, CHUNK, STEPS, DELAYS = 32, 128, 100, [2, 4, 8, 2, 8, 4, 8]
BATCH, *FEATURES, STATES = map(int, sys.argv[1:])
LANES = BATCH // FRAMES
HAS_BFLOAT16 = bool({"avx512_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split()))

first = torch.nn.Linear(429, FEATURES[0])
uppers = [torch.nn.Linear(4 * below, own) for below, own in zip(FEATURES, FEATURES[1:])]
head = torch.nn.Linear(2 * FEATURES[-1], STATES)
histories = [torch.zeros(delay, LANES, 2 * below) for delay, below in zip(DELAYS, FEATURES[:-1])]
others = [*first.parameters(), *head.parameters(), *(layer.bias for layer in uppers)]
optimisers = [
    torch.optim.AdamW(others, fused=True),
    torch.optim.Muon([layer.weight for layer in uppers], ns_steps=4),
]


def sparse_filtering(responses):
    soft = (responses.view(-1, CHUNK, FEATURES[-1]) ** 2 + 1e-8).sqrt()
    soft = soft / soft.norm(dim=1, keepdim=True)
    return (soft.sum(2) / soft.norm(dim=2)).mean() / FEATURES[-1] ** 0.5


def normalised(responses):
    unit = torch.nn.functional.normalize(responses, dim=2) * responses.shape[2] ** 0.5
    return unit, torch.cat([unit, -unit], 2).relu()


def loss_of(windows, states):
    responses = first(windows)
    for i, layer in enumerate(uppers):
        unit, split = normalised(responses)
        line = torch.cat([histories[i], split])
        histories[i] = line[FRAMES:].detach()
        responses = layer(torch.cat([split, line[:FRAMES]], 2))
        responses = responses + unit if responses.shape == unit.shape else responses
    scores = head(normalised(responses)[1]).view(BATCH, STATES)
    return torch.nn.functional.cross_entropy(scores, states) + sparse_filtering(responses) / 10


def step(windows, states):
    with torch.autocast("cpu", enabled=HAS_BFLOAT16):
        loss = loss_of(windows, states)
    loss.backward()
    for optimiser in optimisers:
        optimiser.step()
        optimiser.zero_grad()


torch.set_num_threads(2)
torch.set_flush_denormal(True)
batches = [(torch.randn(FRAMES, LANES, 429), torch.randint(STATES, (BATCH,))) for _ in range(STEPS)]
step(*batches[0])
began = time.perf_counter()
for batch in batches:
    step(*batch)
print((time.perf_counter() - began) / STEPS / BATCH)
