"""A run's privacy.json: what it has spent, written before the spending has any result."""

import secrets
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pansynth.errors import UserError
from pansynth.files import read_json, write_json
from pansynth.privacy.accounting import Mechanism, epsilon, tolerance

FORMAT_VERSION = 1


def noiseless(unit: str) -> dict[str, Any]:
    """The record of a run that read no private person (`person`), or that protects nobody (`none`)."""
    spent = 0.0 if unit == "person" else None
    return {
        "format_version": FORMAT_VERSION,
        "unit": unit,
        "epsilon": spent,
        "delta": spent,
        "noise_multiplier": None,
        "sample_rate": None,
        "steps": 0,
        "further_mechanisms": [],
    }


def epsilon_key(unit: str) -> str:
    """An ε that is not a person's says so in its name."""
    return "privacy/epsilon" if unit == "person" else f"privacy/epsilon_per_{unit}"


@dataclass
class Ledger:
    path: Path
    unit: str
    target: float
    delta: float
    plan: Mechanism
    spent: int = 0  # steps, those lost in a crash among them
    token: str = ""  # tells this spending from that of an identical run

    def __post_init__(self) -> None:
        self.token = self.token or secrets.token_hex(8)
        self._stated = (0, 0.0)  # a number of steps not below those spent, and its ε

    def resumed(self) -> "Ledger":
        if not self.path.exists():
            return self
        record = read_json(self.path, FORMAT_VERSION)
        kept = (
            record["unit"],
            record["target_epsilon"],
            record["delta"],
            record["sample_rate"],
            record["planned_steps"],
        )
        if kept != (self.unit, self.target, self.delta, self.plan.sample_rate, self.plan.steps):
            raise UserError(f"{self.path}: was begun with other privacy settings; use another run folder")
        plan = replace(self.plan, noise_multiplier=record["noise_multiplier"])
        return replace(self, plan=plan, spent=record["steps"], token=record["token"])

    def spend(self) -> float | None:
        """Count one more step. Gives ε at the steps where it is exact.

        Accounting costs more than a step, so between those the file states the ε of the next one.
        """
        if self.spent >= self.plan.steps:
            raise RuntimeError("the privacy budget is spent")
        self.spent += 1
        if self.spent > self._stated[0]:
            ahead = self.spent + (self.plan.steps - self.spent) % -(-self.plan.steps // 8)
            self._stated = (
                ahead,
                epsilon([replace(self.plan, steps=ahead)], self.delta, tolerance(self.target)),
            )
        record = noiseless(self.unit) | asdict(replace(self.plan, steps=self.spent))
        record |= {"epsilon": self._stated[1], "delta": self.delta, "token": self.token}
        write_json(self.path, record | {"target_epsilon": self.target, "planned_steps": self.plan.steps})
        return self._stated[1] if self.spent == self._stated[0] else None
