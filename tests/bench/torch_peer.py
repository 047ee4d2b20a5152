"""Usage: torch_peer.py STATES
Prints the seconds a frame of supervised training in PyTorch: the same network, loss and optimiser,
on windows that are already made."""

import sys
import time

import torch

BATCH, TILE, FEATURES, STEPS = 480, 120, 256, 300
STATES = int(sys.argv[1])

layers = [torch.nn.Linear(inputs, FEATURES) for inputs in (429, 2 * FEATURES, 2 * FEATURES)]
head = torch.nn.Linear(2 * FEATURES, STATES)
optimiser = torch.optim.AdamW(torch.nn.ModuleList([*layers, head]).parameters(), fused=True)


def sparse_filtering(responses):
    soft = (responses.view(-1, TILE, FEATURES) ** 2 + 1e-8).sqrt()
    soft = soft / soft.norm(dim=1, keepdim=True)
    return (soft.sum(2) / soft.norm(dim=2)).mean() / FEATURES**0.5


def step(rows, states):
    for layer in layers:
        responses = layer(rows)
        unit = torch.nn.functional.normalize(responses) * FEATURES**0.5
        rows = torch.cat([unit, -unit], 1).relu()
    loss = torch.nn.functional.cross_entropy(head(rows), states) + sparse_filtering(responses) / 2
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
