"""Usage: torch_peer.py FEATURES... STATES
Prints the seconds a frame of supervised training in PyTorch: the same network, loss and optimiser,
on windows that are already made."""

import sys
import time

import torch

BATCH, TILE, STEPS = 480, 120, 300
*FEATURES, STATES = map(int, sys.argv[1:])

inputs = [429, *(2 * features for features in FEATURES)]
*layers, head = map(torch.nn.Linear, inputs, [*FEATURES, STATES])
optimiser = torch.optim.AdamW(torch.nn.ModuleList([*layers, head]).parameters(), fused=True)


def sparse_filtering(responses):
    soft = (responses.view(-1, TILE, FEATURES[-1]) ** 2 + 1e-8).sqrt()
    soft = soft / soft.norm(dim=1, keepdim=True)
    return (soft.sum(2) / soft.norm(dim=2)).mean() / FEATURES[-1] ** 0.5


def step(rows, states):
    for layer in layers:
        responses = layer(rows)
        unit = torch.nn.functional.normalize(responses) * layer.out_features**0.5
        rows = torch.cat([unit, -unit], 1).relu()
    loss = torch.nn.functional.cross_entropy(head(rows), states) + sparse_filtering(responses) / 10
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


torch.set_num_threads(2)
torch.set_flush_denormal(True)
batches = [(torch.randn(BATCH, 429), torch.randint(STATES, (BATCH,))) for _ in range(STEPS)]
step(*batches[0])
began = time.perf_counter()
for batch in batches:
    step(*batch)
print((time.perf_counter() - began) / STEPS / BATCH)
