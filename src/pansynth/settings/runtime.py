"""Where training runs and where it logs. Genome and protein commands share these."""

from dataclasses import dataclass

from pansynth.settings.checks import one_of, positive


@dataclass
class TrainerSettings:
    name: str = "auto"  # auto: one process; ddp: one for each device
    accelerator: str = "auto"  # auto, cpu or cuda
    devices: int = 1  # GPUs or CPU processes on each machine
    num_nodes: int = 1  # machines, started by torchrun or SLURM
    precision: str = "auto"  # auto (bf16-mixed where the hardware gains by it), bf16-mixed or 32-true
    progress_bar: bool = True
    checkpoint_seconds: float = 30.0  # the longest time between checkpoints

    def __post_init__(self) -> None:
        one_of("trainer.name", self.name, "auto", "ddp")
        one_of("trainer.accelerator", self.accelerator, "auto", "cpu", "cuda")
        # Loss scaling (16-mixed) would falsify clipped gradients.
        one_of("trainer.precision", self.precision, "auto", "bf16-mixed", "32-true")
        positive("trainer.devices", self.devices, 64)
        positive("trainer.num_nodes", self.num_nodes)
        positive("trainer.checkpoint_seconds", self.checkpoint_seconds)

    @property
    def processes(self) -> int:
        return self.devices * self.num_nodes


@dataclass
class LoggerSettings:
    name: str = "wandb"  # wandb or none
    mode: str = "offline"  # offline or online
    project: str = "pansynth"
    entity: str | None = None  # the W&B team
    group: str | None = None  # by default one for each sweep
    private_scores: bool = False  # also send scores on private and test people of data that is not open

    def __post_init__(self) -> None:
        one_of("logger.name", self.name, "wandb", "none")
        one_of("logger.mode", self.mode, "offline", "online")
