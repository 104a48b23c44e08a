"""Settings of the scores."""

from dataclasses import dataclass, field

from pansynth.settings.checks import one_of, within

SHORTEST_SEGMENT = 200  # bases; a shorter one may hold no anchor to place it by
LONGEST_SEGMENT = 1_000_000


@dataclass
class EvaluationSettings:
    against: str = "train"  # people to align to: train, public, private, test or all
    segments: list[int] = field(default_factory=lambda: [1000, 5000, 20000, 50000])  # lengths, in bases
    align_bases: int = 1_500_000  # align the first haplotypes up to this many bases, at least one; 0 = all
    control_draws: int = 8  # samples that a control's usefulness is averaged over; 0 = no controls

    def __post_init__(self) -> None:
        one_of("evaluation.against", self.against, "train", "public", "private", "test", "all")
        for length in self.segments:
            within("evaluation.segments", length, SHORTEST_SEGMENT, LONGEST_SEGMENT)
        within("evaluation.align_bases", self.align_bases, 0)
        within("evaluation.control_draws", self.control_draws, 0, 1000)
