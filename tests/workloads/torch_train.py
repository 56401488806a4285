"""Eager PyTorch training of a small transformer encoder, on CUDA where there is one."""

import sys
import time

import torch

torch.manual_seed(0)
torch.set_num_threads(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
layer = torch.nn.TransformerEncoderLayer(128, 4, 256, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 2).to(device)
optimizer = torch.optim.Adam(model.parameters())
batch = torch.randn(16, 32, 128, device=device)


def train_step():
    optimizer.zero_grad()
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    return loss.item()


def train(steps):
    for _ in range(steps):
        train_step()


train_step()
start = time.perf_counter()
train(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
print(f"seconds {time.perf_counter() - start:.4f}")
