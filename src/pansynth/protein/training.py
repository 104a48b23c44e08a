"""Training the classifier with Lightning."""

from typing import Any

import torch
from pytorch_lightning import LightningModule, seed_everything
from pytorch_lightning.loggers import Logger
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from pansynth.errors import UserError
from pansynth.protein.model import HEAD_WIDTH, Dashformer, position_angles
from pansynth.protein.muon import Muon
from pansynth.protein.sequences import Fragments
from pansynth.protein.settings import TrainSettings
from pansynth.training.trainer import build_trainer

_HEAD_OFFSETS = (-4, -1, 1, 4)  # where each head looks at first
_MUON_RATE = 6.5  # times Adam's
_WARMUP_STEPS = 30


@torch.no_grad()
def local_model() -> Dashformer:
    """A new model whose heads start on near neighbours, which random weights take epochs to find."""
    model = Dashformer()
    model.embedding.weight[:, :HEAD_WIDTH] = 0  # these columns are left to the fast-turning positions
    for layer in (model.query, model.key):
        layer.weight *= 0.1
        layer.bias.zero_()
    for head, offset in enumerate(_HEAD_OFFSETS):
        angles = position_angles()[: HEAD_WIDTH // 2].float() * offset
        turns = torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], dim=1).view(-1, 2, 2)
        rows = slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)
        model.key.weight[rows, :HEAD_WIDTH] += 3 * torch.eye(HEAD_WIDTH)
        model.query.weight[rows, :HEAD_WIDTH] += 3 * torch.block_diag(*turns)
    return model


class Classifier(LightningModule):
    def __init__(self, model: Dashformer, steps: int, learning_rate: float) -> None:
        super().__init__()
        self.model, self.steps, self.learning_rate = model, steps, learning_rate
        self.automatic_optimization = False  # Lightning steps only one optimizer by itself

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        block = (self.model.value, self.model.combine, self.model.expand, self.model.contract)
        matrices = [layer.weight for layer in block]
        others = [weight for weight in self.parameters() if all(weight is not other for other in matrices)]
        return [torch.optim.Adam(others, self.learning_rate), Muon(matrices, self.learning_rate * _MUON_RATE)]

    def training_step(self, batch: list[Tensor], step: int) -> None:
        tokens, labels = batch
        logits = self.model(tokens)
        loss = functional.cross_entropy(logits, labels)
        self.zero_grad()
        self.manual_backward(loss)
        pace = min((step + 1) / _WARMUP_STEPS, 1, 1.5 * (1 - step / self.steps))
        optimizers: Any = self.optimizers()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * pace
            optimizer.step()
        accuracy = (logits.argmax(dim=1) == labels).float().mean()
        self.log_dict({"train/loss": loss, "train/accuracy": accuracy}, prog_bar=True)


class _Batches(TensorDataset):
    """Item i is the i-th batch of a run of shuffled epochs."""

    def __init__(self, fragments: Fragments, count: int, size: int) -> None:
        super().__init__(torch.tensor(fragments.tokens), torch.tensor(fragments.labels).long())
        epochs = [
            torch.randperm(len(fragments), dtype=torch.int32) for _ in range(0, count * size, len(fragments))
        ]
        self.rows = torch.cat(epochs)[: count * size].view(count, size)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        return super().__getitem__(self.rows[index])


def train(fragments: Fragments, settings: TrainSettings, logger: Logger | None) -> Dashformer:
    seed_everything(settings.seed, verbose=False)
    model = local_model()
    batches = _Batches(fragments, settings.steps * settings.trainer.processes, settings.batch_size)
    trainer = build_trainer(
        settings.trainer, logger, [], max_epochs=1, log_every_n_steps=min(50, settings.steps)
    )
    trainer.fit(
        Classifier(model, settings.steps, settings.learning_rate), DataLoader(batches, batch_size=None)
    )
    if not all(weight.isfinite().all() for weight in model.parameters()):
        raise UserError(f"training diverged; lower learning_rate={settings.learning_rate}")
    return model.cpu().requires_grad_(False)
