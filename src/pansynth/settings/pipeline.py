"""Settings of the stages between a cohort and synthetic haplotypes."""

from dataclasses import dataclass
from importlib.util import find_spec

from pansynth.errors import UserError
from pansynth.settings.checks import one_of, positive, within

MAX_PRIVATE_STEPS = 1_000_000
_MAX_PARAMETERS = 2_000_000_000  # the largest GPT-2 has 1.6 billion


@dataclass
class TokenizerSettings:
    name: str = "branch"
    k: int = 6  # k-mer length (gkmt, pkmt)
    stride: int | None = None  # gkmt: bases between k-mers; k if unset
    merge: bool = True  # branch: join choices that nearly always come together
    constrained: bool | None = None  # pnt: softmax over legal tokens only; if unset, on for VCF input
    graph: str | None = None  # rebuilt from sequences (dp, public_only), or the paper's cut of a GFA (others)
    graph_people: str | None = None  # public, or train: the default under privacy=none, except for pkmt

    def __post_init__(self) -> None:
        if not (self.name.isidentifier() and find_spec(f"pansynth.tokenizers.{self.name}")):
            raise UserError(f"tokenizer.name={self.name}: no such tokenizer")
        within("tokenizer.k", self.k, 1, 8)
        within("tokenizer.stride", self.stride, 1, self.k)
        one_of("tokenizer.graph", self.graph, "rebuilt", "paper")
        one_of("tokenizer.graph_people", self.graph_people, "public", "train")


@dataclass
class ModelSettings:
    name: str = "tiny"
    layers: int = 1
    width: int = 64
    heads: int = 4
    context: int = 256  # tokens
    dropout: float = 0.0
    tied: bool = False  # input and output embeddings are one matrix
    learning_rate: float = 1e-2  # peak, without privacy

    def __post_init__(self) -> None:
        for key, most in {"layers": 96, "width": 8192, "heads": 128, "learning_rate": 1}.items():
            positive(f"model.{key}", getattr(self, key), most)
        within("model.context", self.context, 4, 65_536)
        within("model.dropout", self.dropout, 0, 0.9)
        if self.width * (12 * self.layers * self.width + self.context) > _MAX_PARAMETERS:
            raise UserError(
                f"model.layers={self.layers} and model.width={self.width}: over {_MAX_PARAMETERS:,} parameters"
            )
        if self.width % self.heads:
            raise UserError(f"model.width={self.width}: must be a multiple of model.heads={self.heads}")


@dataclass
class TrainingSettings:
    """Training without noise: on public people, or on all training people under privacy=none."""

    steps: int | None = None  # if unset, from epochs or else from tokens
    epochs: float | None = None  # passes over the haplotypes
    tokens: int | None = None  # how many to train on; if unset, by the size of the data
    batch_size: int | None = None  # windows a step, over all devices; if unset, about 2,048 tokens' worth
    weight_decay: float = 0.1
    mosaics: int = 4096  # with a constrained softmax: recombine fewer haplotypes up to this many
    mosaic_switches: float = 8e-4  # a base, divided by the number of haplotypes
    mosaic_mutations: float = 0.06  # a choice, divided by the number of haplotypes
    micro_batch_tokens: int | None = None  # most tokens in memory at once; if unset, by model and device
    evaluations: int = 0  # how often to score the test people for the curves

    def __post_init__(self) -> None:
        positive("training.batch_size", self.batch_size, 10**6)
        for key in ("epochs", "tokens", "micro_batch_tokens"):
            positive(f"training.{key}", getattr(self, key))
        for key in ("steps", "weight_decay", "mosaics", "mosaic_switches", "mosaic_mutations", "evaluations"):
            within(f"training.{key}", getattr(self, key), 0)


@dataclass
class PrivacySettings:
    name: str = "dp"
    epsilon: float = 9.0
    delta: float | None = None  # if unset, min(1e-5, 0.1 / private people)
    steps: int | None = None  # noisy steps; if unset, from epochs
    epochs: float = 12.0  # expected passes over the private people
    sample_rate: float | None = None  # chance of each unit to be in a step; if unset, from batch_size
    batch_size: int = 512  # expected units (people or windows) a step, up to a quarter of them
    clip_norm: float | None = None  # bound on one unit's gradient; if unset, from public people's
    learning_rate: float | None = None  # peak; if unset, from the noise that a step carries
    parameters: str | None = None  # all or embeddings; if unset, embeddings of a pre-trained model
    max_windows: int = 16  # windows of one person in one step, drawn at random; bounds the cost

    def __post_init__(self) -> None:
        one_of("privacy.name", self.name, "dp", "dp_window", "public_only", "none")
        within("privacy.epsilon", self.epsilon, 0.05, 100)
        within("privacy.delta", self.delta, 1e-12, 0.1)
        positive("privacy.sample_rate", self.sample_rate, 1)
        positive("privacy.steps", self.steps, MAX_PRIVATE_STEPS)
        for key in ("epochs", "batch_size", "clip_norm", "learning_rate", "max_windows"):
            positive(f"privacy.{key}", getattr(self, key))
        one_of("privacy.parameters", self.parameters, "all", "embeddings")

    @property
    def noisy(self) -> bool:
        return self.name in ("dp", "dp_window")

    @property
    def protects_people(self) -> bool:
        return self.name in ("dp", "public_only")


@dataclass
class GenerationSettings:
    count: int | None = None  # haplotypes; if unset 1,000, or fewer when they are very long
    temperature: float = 1.0
    top_p: float = 1.0
    prompt: str | None = None  # bases with which every haplotype begins
    max_bases: int | None = None  # where a haplotype is wound up; if unset, 1.5 × the longest in the graph
    ploidy: int | None = None  # haplotypes a synthetic person; if unset, as the people in the graph
    batch_size: int = 256

    def __post_init__(self) -> None:
        limits = {"count": 10**7, "temperature": 100, "top_p": 1, "max_bases": 10**8, "ploidy": 16}
        for key, most in (limits | {"batch_size": 10**6}).items():
            positive(f"generation.{key}", getattr(self, key), most)
        if self.prompt and set(self.prompt.upper()) - set("ACGTN"):
            raise UserError("generation.prompt: may hold only A, C, G, T and N")
