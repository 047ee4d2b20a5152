"""Usage: data_loader.py FOLDER
Feeds a folder's recordings to PyTorch as batches of 80 log mel bands, from two workers."""

import sys
from pathlib import Path

import sparsefeat
import torch  # type: ignore[import]


class Recordings(torch.utils.data.Dataset):  # type: ignore[misc]
    def __init__(self, folder: str) -> None:
        self.paths = sorted(p for p in Path(folder).rglob("*") if p.suffix in (".wav", ".flac"))
        self.model = sparsefeat.Model()

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.from_numpy(self.model.features(self.paths[index], stage="fbank", bands=80))


if __name__ == "__main__":
    pad = torch.nn.utils.rnn.pad_sequence
    loader = torch.utils.data.DataLoader(Recordings(sys.argv[1]), 8, num_workers=2, collate_fn=pad)
    for batch in loader:
        print(*batch.shape)  # frames, recordings, bands
