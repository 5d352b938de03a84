"""Fits src/hsface/face/occlusion_model.npz, on the people for fitting. It is measured on the others.

python -m fitting.occlusion DATA [CACHE_FILE]      (DATA as in photo_sets.py; it needs PyTorch)
"""

import pickle
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn

from fitting.occlusion_examples import COPIES, collect, varied
from hsface.face import occlusion

CHANNELS = (1, 16, 24, 32, 48, 48)
N_FEATURES = 8 * 6 * CHANNELS[-1]
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 14, 128, 4e-3, 0.05
SPLICED_SHARE = 0.15
SEAM_ROWS = (25, 32)  # of the classifier's input: between the eyes and the nose's tip


class Classifier(nn.Module):
    """What `occlusion.classify` computes, with batch normalisation and dropout for fitting."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            *(
                nn.Sequential(nn.Conv2d(n_in, n_out, 3, stride, 1), nn.BatchNorm2d(n_out), nn.ReLU())
                for (n_in, n_out), stride in zip(pairwise(CHANNELS), occlusion.STRIDES, strict=True)
            )
        )
        self.dropout, self.output = nn.Dropout(0.3), nn.Linear(N_FEATURES + 1, len(occlusion.Logits._fields))

    def forward(self, views, presences):
        features = self.layers(views[:, None]).permute(0, 2, 3, 1).flatten(1)
        return self.output(torch.hstack([self.dropout(features), presences[:, None]]))

    def arrays(self):
        arrays = {"output": self.output.weight, "output_biases": self.output.bias}
        for index, (convolution, normalisation, _) in enumerate(self.eval().layers):
            fused = nn.utils.fuse_conv_bn_eval(convolution, normalisation)
            arrays |= {f"kernels{index}": fused.weight.permute(2, 3, 1, 0), f"biases{index}": fused.bias}
        return {name: tensor.detach().numpy().astype(np.float16) for name, tensor in arrays.items()}


def spliced(views, answers, rng):
    """Some faces get another's lower half, so that the few real masks and glasses are seen on many people."""
    is_face, has_mask, has_glasses = answers.T
    uppers = np.flatnonzero(is_face & ~has_mask & (rng.random(len(views)) < SPLICED_SHARE))
    lowers = rng.choice(np.flatnonzero(is_face & ~has_glasses), len(uppers))
    below_seam = np.arange(views.shape[1]) - rng.uniform(*SEAM_ROWS, (len(uppers), 1))
    share = np.clip(below_seam / 4 + 0.5, 0, 1)[..., None]
    views, answers = views.copy(), answers.copy()
    views[uppers] += share * (views[lowers] - views[uppers])
    answers[uppers, 1] = has_mask[lowers]
    return views, answers


def fit(examples):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    copies = [example for example in examples for _ in range(COPIES[example.kind])]
    truth = np.array(
        [(True, e.occluders.mask, e.occluders.glasses) if e.occluders else (False,) * 3 for e in copies]
    )
    counts = np.column_stack([np.ones(len(truth)), truth[:, 0], truth[:, 0]])  # an object has no occlusions
    presences, n_batches = np.array([example.presence for example in copies]), len(copies) // BATCH

    model = Classifier().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, EPOCHS * n_batches)
    for epoch in range(EPOCHS):
        if epoch % 2 == 0:
            plain = np.array([occlusion.view_of(*varied(example, rng)) for example in copies])
        views, answers = spliced(plain[..., :: (-1) ** epoch], truth, rng)
        for rows in rng.permutation(len(copies))[: n_batches * BATCH].reshape(-1, BATCH):
            contrast, doubt = np.exp(rng.normal(0, 0.2, (BATCH, 1, 1))), rng.normal(0, 4, BATCH)
            inputs = (contrast * views[rows], occlusion.presence_feature(presences[rows] + doubt))
            *inputs, wanted, weight = (
                torch.tensor(np.float32(a)) for a in (*inputs, answers[rows], counts[rows])
            )
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(*inputs), wanted, weight).backward()
            optimiser.step()
            schedule.step()
    return model.arrays()


def main(data, cache_file=None):
    if cache_file and Path(cache_file).exists():
        examples = pickle.loads(Path(cache_file).read_bytes())
    else:
        examples = collect(Path(data))
        if cache_file:
            Path(cache_file).write_bytes(pickle.dumps(examples))
    np.savez_compressed(occlusion.MODEL_FILE, **fit(examples))


if __name__ == "__main__":
    main(*sys.argv[1:])
