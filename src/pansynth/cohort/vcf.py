"""Phased VCF or BCF into calls on one locus."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, dropwhile
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np

from pansynth.cohort import dna
from pansynth.cohort.fasta import Assemblies
from pansynth.cohort.limits import MAX_LOCUS, MAX_PLOIDY
from pansynth.cohort.ragged import Ragged, distinct
from pansynth.cohort.variants import Calls, Locus, Variant
from pansynth.errors import UserError
from pansynth.files import reading
from pansynth.settings.dataset import parse_region

cyvcf2.cyvcf2.set_htslib_log_level(0)  # its complaints reach the user as one UserError


@dataclass(frozen=True)
class VcfCohort:
    calls: Calls
    samples: list[str]  # of each haplotype
    phases: list[int]  # of each haplotype, from 1
    counts: Counter[str]  # calls that were read as the reference, by cause


def read_locus(reference: Assemblies, region: str | None, vcf: Path) -> Locus:
    """The region, or else the whole contig of the VCF's first record."""
    if region:
        contig, start, end = (region, 0, None) if region in reference.names else parse_region(region)
    else:
        first = next(_records(vcf, _open(vcf), None), None)
        if first is None:
            raise UserError(f"{vcf}: holds no records")
        contig, start, end = first.CHROM, 0, None
    if contig not in reference.names:
        raise UserError(
            f"{'dataset.region' if region else vcf}: contig {contig} is not in {reference.path}, which has "
            f"{', '.join(reference.names[:3])}; use the same names in both"
        )
    row = reference.names.index(contig)
    length = reference.length(row)
    end = end or length
    if end > length:
        raise UserError(f"dataset.region={region}: {contig} has only {length:,} bases in {reference.path}")
    if end - start > MAX_LOCUS:
        raise UserError(
            f"{vcf}: {end - start:,} bases of {contig}; pick up to {MAX_LOCUS:,} with dataset.region"
        )
    return Locus(contig, start, length, reference.read(row, start, end)[0].tobytes())


def read_vcf(path: Path, locus: Locus, cut: bool) -> VcfCohort:
    """With `cut`, records elsewhere are passed over; without it, they are refused."""
    reader = _open(path)
    samples = list(reader.samples)
    if not samples:
        raise UserError(f"{path}: has no samples; a list of alleles goes in dataset.sites")
    counts: Counter[str] = Counter()
    carriers: dict[Variant, list[np.ndarray]] = {}
    ploidy, given, records = np.ones(len(samples), np.int64), np.zeros(len(samples), np.int64), 0
    for record, variants in _alleles(path, reader, locus, cut):
        genotypes = _genotypes(path, record, samples)
        ploidy = np.maximum(ploidy, ((genotypes >= 0) * np.arange(1, genotypes.shape[1] + 1)).max(axis=1))
        given, records = given + (genotypes != -2).sum(axis=1), records + 1
        counts["missing_calls"] += int((genotypes == -1).sum())
        for allele, variant in enumerate(variants, 1):
            sample, phase = np.nonzero(genotypes == allele)
            if isinstance(variant, str):
                counts[variant] += len(sample)
            elif len(sample):
                carriers.setdefault(variant, []).append((sample * MAX_PLOIDY + phase).astype(np.int32))
    counts["missing_calls"] += int(np.maximum(records * ploidy - given, 0).sum())  # where a ploidy falls
    carried = sorted(carriers, key=lambda variant: variant.position)  # ties keep the file's order
    slots = Ragged.of(distinct(np.concatenate(carriers[variant])) for variant in carried)
    first_row = np.cumsum(ploidy) - ploidy
    rows = first_row[slots.values // MAX_PLOIDY] + slots.values % MAX_PLOIDY
    return VcfCohort(
        Calls(locus, carried, Ragged.grouped(rows, slots.rows.astype(np.int32), int(ploidy.sum()))),
        [sample for sample, copies in zip(samples, ploidy, strict=True) for _ in range(copies)],
        [phase + 1 for copies in ploidy for phase in range(copies)],
        +counts,
    )


def read_sites(path: Path, locus: Locus) -> tuple[list[Variant], list[str]]:
    """The alleles, and the file's samples."""
    reader = _open(path)
    found = (variant for _, variants in _alleles(path, reader, locus, cut=True) for variant in variants)
    return [variant for variant in found if isinstance(variant, Variant)], list(reader.samples)


def _open(path: Path) -> cyvcf2.VCF:
    try:
        # An absolute path, so that htslib never takes a name for an address.
        reader = cyvcf2.VCF(str(path.absolute()), lazy=True)
        _ = reader.samples  # bytes that are no text fail here
        return reader
    except Exception as error:  # cyvcf2 raises plain Exceptions
        raise UserError(f"{path}: cannot be read as VCF or BCF: {_header_fault(path) or error}") from error


def _header_fault(path: Path) -> str | None:
    """Two usual causes, which htslib does not name."""
    with reading(path, "rb") as stream:
        start = stream.read(1 << 20)
    if start.startswith(codecs.BOM_UTF8):
        return "it begins with a byte order mark; save it as plain UTF-8"
    if re.search(rb"\tINFO\tFORMAT\s*\n", start):
        return "it has a FORMAT column but no samples; for dataset.sites, keep its first eight columns"
    return None


def _indexed(path: Path) -> bool:
    """An index that is older than its file may be another file's, and would hide records."""
    indexes = [index for suffix in ("tbi", "csi") if (index := Path(f"{path}.{suffix}")).exists()]
    return bool(indexes) and all(index.stat().st_mtime >= path.stat().st_mtime for index in indexes)


def _records(path: Path, reader: cyvcf2.VCF, region: str | None) -> Iterator[Any]:
    records = reader(region) if region and _indexed(path) else reader
    place, blank = "the header", None
    for number in count(1):
        try:
            if (record := next(records, None)) is None:
                return
            if not record.CHROM:  # htslib makes a record of the first blank line, and an error of the rest
                continue
            if record.end <= record.start:  # cyvcf2 crashes on the alleles of a record that has none
                raise ValueError("no REF")
            # Bytes that are no text fail here, where the place is known.
            place, _ = f"{record.CHROM}:{record.POS}", (record.REF, record.ALT)
        except Exception as error:
            blank = blank or _blank_lines(path)
            if number not in blank:
                raise UserError(f"{path}: the record after {place} is malformed or cut off") from error
        else:
            yield record


def _blank_lines(path: Path) -> set[int]:
    """Counted from the first line below the header."""
    with reading(path, "rb") as lines:
        if lines.read(3) == b"BCF":
            return set()
        body = dropwhile(lambda line: not line.startswith(b"#CHROM"), lines)
        return {number for number, line in enumerate(body) if not line.strip()}


def _alleles(
    path: Path, reader: cyvcf2.VCF, locus: Locus, cut: bool
) -> Iterator[tuple[Any, list[Variant | str]]]:
    """Each record on the locus, with a variant for each ALT or the reason why it is read as the reference."""
    end = locus.start + len(locus.bases)
    contigs: dict[str, None] = {}
    found = False
    if not _indexed(path):
        # cyvcf2 overlooks any fault in the first record of a contig that is not in the header.
        with suppress(Exception):
            reader.add_to_header(f"##contig=<ID={locus.contig}>")
    for record in _records(path, reader, f"{locus.contig}:{locus.start + 1}-{end}" if cut else None):
        contigs[record.CHROM] = None
        if locus.contig != record.CHROM or record.start >= end or record.end <= locus.start:
            if cut:
                continue
            if len(contigs) > 1:
                raise UserError(
                    f"{path}: has several contigs ({', '.join(contigs)}); pick one with dataset.region"
                )
            if locus.contig != record.CHROM:
                break
        found = True
        place, position = f"{path}: {record.CHROM}:{record.POS}", record.start - locus.start
        try:
            ref = dna.clean(record.REF.encode())[0].tobytes()
            inside = slice(max(-position, 0), len(locus.bases) - position if cut else None)
            expected = locus.bases[max(position, 0) : max(position + len(ref), 0)]
            if ref[inside] != expected:
                raise UserError(
                    f"{place}: REF is {record.REF[:20]} but the reference has {expected[:20].decode() or 'ended'}; "
                    "give the reference that the VCF was called on"
                )
            variants = [_variant(locus, position, ref, alt, record.end - locus.start) for alt in record.ALT]
        except dna.NotDNA as error:
            raise UserError(f"{place}: {error}") from error
        yield record, variants
    if not found:
        others = ", ".join(list(contigs or reader.seqnames)[:3])
        raise UserError(
            f"{path}: no records on {locus.contig}:{locus.start + 1}-{end}; its contigs: {others}"
        )


def _variant(locus: Locus, position: int, ref: bytes, alt: str, end: int) -> Variant | str:
    if alt == "*":
        return "star_calls"  # the deletion has a record of its own
    if alt.startswith("<DEL") and end > position + 1:
        if position < 0 or end > len(locus.bases):
            return "calls_across_region_ends"
        return Variant(position, locus.bases[position:end], ref[:1])
    if not alt.isalpha():
        return "symbolic_calls"
    variant = Variant(position, ref, dna.clean(alt.encode())[0].tobytes()).trimmed()
    if variant.position < 0 or variant.position + len(variant.ref) > len(locus.bases):
        return "calls_across_region_ends"
    return variant if variant.ref != variant.alt else "calls_equal_to_reference"


def _genotypes(path: Path, record: Any, samples: list[str]) -> np.ndarray:
    """[samples, ploidy] allele numbers; -1 is missing and -2 pads a lower ploidy."""
    place = f"{path}: {record.CHROM}:{record.POS}"
    try:
        table = record.genotype.array()
    except Exception as error:
        raise UserError(f"{place}: the record has no genotypes (GT)") from error
    genotypes, phased = table[:, :-1], table[:, -1] == 1
    if genotypes.max() > len(record.ALT) or genotypes.shape[1] > MAX_PLOIDY:
        raise UserError(f"{place}: a genotype names an allele that the record lacks, or over {MAX_PLOIDY}")
    if not phased.all():
        alleles = np.maximum(genotypes, 0)
        unknown = ((alleles != alleles[:, :1]) & (genotypes != -2)).any(axis=1) & ~phased
        if unknown.any():
            raise UserError(
                f"{place}: {samples[unknown.argmax()]} is heterozygous and unphased; "
                "phase the file first, for example with Beagle or SHAPEIT"
            )
    return genotypes
