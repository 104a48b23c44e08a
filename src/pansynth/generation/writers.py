"""FASTA, VCF and GFA. The writers see the tokenizer and the samples, and nothing of the input files."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pysam

from pansynth.cohort import dna
from pansynth.cohort.graph import edges_taken
from pansynth.cohort.pangenome import Alleles
from pansynth.cohort.ragged import Ragged
from pansynth.files import atomic
from pansynth.generation.synthetic import Synthetic
from pansynth.tokenizers.base import WalkTokenizer

FILES = ("synthetic.fasta", "synthetic.vcf.gz", "synthetic.vcf.gz.tbi", "synthetic.gfa")
_LINE = 80


def write_synthetic(synthetic: Synthetic, folder: Path) -> None:
    """Every format that these haplotypes have. None gets its name until all are written."""
    with ExitStack() as stack:

        def scratch(name: str) -> Path:
            return stack.enter_context(atomic(folder.absolute() / name))

        fasta, vcf, index, gfa = FILES
        _write_fasta(synthetic, scratch(fasta))
        if synthetic.alleles:
            index_path, path = scratch(index), scratch(vcf)
            _write_vcf(synthetic, synthetic.alleles, path)
            pysam.tabix_index(str(path), preset="vcf", index=str(index_path))
        if isinstance(synthetic.tokenizer, WalkTokenizer):
            _write_gfa(synthetic, synthetic.tokenizer, scratch(gfa))


def _write_fasta(synthetic: Synthetic, path: Path) -> None:
    with path.open("wb") as out:
        for row, name in enumerate(synthetic.names):
            bases = synthetic.bases(row)
            whole = (len(bases) - 1) // _LINE
            lines = np.full((whole, _LINE + 1), ord("\n"), np.uint8)
            lines[:, :-1] = bases[: whole * _LINE].reshape(whole, _LINE)
            out.writelines([f">{name}\n".encode(), lines.tobytes(), bases[whole * _LINE :].tobytes(), b"\n"])


def _write_vcf(synthetic: Synthetic, alleles: Alleles, path: Path) -> None:
    """One record for each variant of the graph, in the order in which bases are spelled."""
    locus = alleles.locus
    carried = Ragged.of(alleles.carried(synthetic.walk(row)) for row in range(len(synthetic)))
    carriers = Ragged.grouped(carried.values, carried.rows, len(alleles.variants))
    calls = np.full((len(synthetic), 2), ord("0"), np.uint8)  # a separator and an allele
    calls[:, 0] = np.where(np.diff(synthetic.people, prepend=-1), ord("\t"), ord("|"))
    header = [
        "##fileformat=VCFv4.2",
        "##source=pansynth",
        f"##contig=<ID={locus.contig},length={locus.contig_length}>",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "\t".join(
            ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *synthetic.samples]
        ),
    ]
    with pysam.BGZFile(str(path), "wb", None) as out:
        out.write("\n".join([*header, ""]).encode())
        for (position, ref, alt), rows in zip(alleles.variants, carriers, strict=True):
            calls[:, 1] = ord("0")
            calls[rows, 1] = ord("1")
            place = f"{locus.contig}\t{locus.start + position + 1}".encode()
            out.write(b"%b\t.\t%b\t%b\t.\tPASS\t.\tGT%b\n" % (place, ref, alt, calls.tobytes()))


def _write_gfa(synthetic: Synthetic, tokenizer: WalkTokenizer, path: Path) -> None:
    """The nodes and links that the haplotypes take. GFA has no empty nodes, so those are passed over."""
    graph = tokenizer.pangenome.graph
    unknown = len(graph.nodes)  # the N of a haplotype without bases

    def spelling(walk: np.ndarray) -> np.ndarray:
        walk = walk[graph.node_lengths[walk >> 1] > 0]
        return walk if len(walk) else np.array([2 * unknown])

    walks = Ragged.of(spelling(synthetic.walk(row)) for row in range(len(synthetic)))
    steps = np.array([f"{node + 1}{sign}" for node in range(unknown + 1) for sign in "+-"], object)
    with path.open("w", encoding="utf-8", newline="\n") as out:
        out.write("H\tVN:Z:1.0\n")
        for node in np.flatnonzero(np.bincount(walks.values >> 1)).tolist():
            out.write(f"S\t{node + 1}\t{dna.to_text(graph.nodes[node]) if node < unknown else 'N'}\n")
        for a, b in steps[edges_taken(walks)]:
            out.write(f"L\t{a[:-1]}\t{a[-1]}\t{b[:-1]}\t{b[-1]}\t0M\n")
        for name, walk in zip(synthetic.names, walks, strict=True):
            out.write(f"P\t{name}\t{','.join(steps[walk].tolist())}\t*\n")
