"""Which files to read, and who in them is public, private or test."""

import re
from dataclasses import dataclass, field

from pansynth.errors import UserError
from pansynth.settings.checks import one_of, within

FILE_KEYS = ("path", "reference", "public_path", "sites", "names", "public_samples", "test_samples")


@dataclass
class DatasetSettings:
    name: str = "gfa"
    format: str = "gfa"  # gfa, vcf or fasta
    path: str | None = None  # your cohort; for fasta also a table of file, person and haplotype
    reference: str | None = None  # FASTA that a VCF refers to
    region: str | None = None  # of a VCF: chr6 or chr6:31,972,046-32,055,647
    public_path: str | None = None  # a second GFA, VCF or FASTA, whose people are all public
    sites: str | None = None  # a public VCF of alleles to add to the graph; it needs no samples
    open: bool = False  # the file is open data, so some of its people may play the public
    public_fraction: float | None = None  # share of the public people used (1), or of open data (0.2)
    test_fraction: float = 0.2  # share of people held out
    split_seed: int = 0
    public_samples: str | None = None  # file of names: who in your cohort is public
    test_samples: str | None = None  # file of names: who is held out
    names: str | None = None  # table of sequence or sample name, and its person or family
    name_pattern: str | None = None  # regular expression whose first group is the person
    preset: dict[str, str] = field(default_factory=dict)  # presets only: where each file comes from
    always_public: list[str] = field(default_factory=list)  # presets only: reference genomes
    always_test: list[str] = field(default_factory=list)  # presets only: a fixed test set

    def __post_init__(self) -> None:
        one_of("dataset.format", self.format, "gfa", "vcf", "fasta")
        within("dataset.public_fraction", self.public_fraction, 0, 1)
        within("dataset.test_fraction", self.test_fraction, 0, 0.95)
        if self.preset and (self.path or self.reference):
            # A preset is open data: the people of another file must not inherit that.
            raise UserError(
                f"dataset={self.name} has its own files; for yours add dataset=gfa, dataset=vcf or dataset=fasta"
            )
        if self.region:
            parse_region(self.region)
        if self.name_pattern:
            try:
                groups = re.compile(self.name_pattern).groups
            except re.error as error:
                raise UserError(f"dataset.name_pattern={self.name_pattern}: {error}") from error
            if not groups:
                raise UserError(f"dataset.name_pattern={self.name_pattern}: put the person in parentheses")

    def check_complete(self) -> None:
        if not self.preset and not self.path:
            raise UserError(f"dataset.path is required with dataset={self.name}")
        if self.format == "vcf" and not self.preset and not self.reference:
            raise UserError("dataset.reference is required with dataset=vcf")
        if self.region and not (self.format == "vcf" or self.reference):
            raise UserError("dataset.region applies to VCF input only")
        if self.sites and self.format != "vcf":
            raise UserError("dataset.sites applies to VCF input only")
        if self.public_fraction and not (self.open or self.public_path or self.public_samples):
            raise UserError(
                f"dataset.public_fraction={self.public_fraction}, but nobody is public: give "
                "dataset.public_path or dataset.public_samples, or dataset.open=true for open data"
            )


def parse_region(text: str) -> tuple[str, int, int | None]:
    """Contig, start and end, counted from 0 with the end left out."""
    contig, _, span = text.strip().rpartition(":")
    if not contig:
        return span, 0, None
    match = re.fullmatch(r"(\d+)-(\d+)", span.replace(",", "").replace("_", ""))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UserError(f"dataset.region={text}: write CONTIG or CONTIG:FIRST-LAST, counting from 1")
    return contig, int(match[1]) - 1, int(match[2])
