"""Making a tokenizer, and its folder."""

from collections import Counter
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from statistics import multimode

import numpy as np

from pansynth.cohort.pangenome import Pangenome, Placement
from pansynth.cohort.placing import Placer
from pansynth.errors import UserError
from pansynth.files import read_arrays, read_json, write_arrays, write_json
from pansynth.settings.pipeline import TokenizerSettings
from pansynth.tokenizers.base import Extent, Tokenizer
from pansynth.tokenizers.routes import Routes, fit_routes
from pansynth.validation import validated

FORMAT_VERSION = 1


def scheme_of(settings: TokenizerSettings) -> type[Tokenizer]:
    module = import_module(f"pansynth.tokenizers.{settings.name}")
    if not hasattr(module, "Scheme"):
        raise UserError(f"tokenizer.name={settings.name}: no such tokenizer")
    return module.Scheme


def fit_tokenizer(settings: TokenizerSettings, placer: Placer) -> Tokenizer:
    """It sees the graph and the haplotypes that made it, and nobody else."""
    scheme, pangenome = scheme_of(settings), placer.pangenome
    if pangenome is None and scheme.needs_graph:
        raise UserError(
            f"tokenizer={settings.name} builds its graph from public data, and there is none: give "
            "dataset.public_path (such as 1000 Genomes or HPRC), dataset.public_samples, for a VCF dataset.sites, "
            "or dataset.open=true for open data"
        )
    tokenizer = scheme(settings, pangenome, fit_routes(pangenome, placer.walks) if pangenome else None)
    tokenizer.adopt(tokenizer.learn(placer.walks))
    tokenizer.extent = _extent(tokenizer, placer)
    return tokenizer


def _extent(tokenizer: Tokenizer, placer: Placer) -> Extent:
    pangenome, routes, usual = placer.pangenome, tokenizer.routes, tokenizer.extent
    longest = len(placer.locus.bases) if placer.locus else usual.longest
    if pangenome is None or routes is None:
        return replace(usual, longest=longest)
    graph, alleles = pangenome.graph, pangenome.alleles
    # With sites alone, the reference stands for a haplotype, which would carry about one site in twenty.
    walks = list(placer.walks) or [np.concatenate(routes.led(pangenome.starts[:1]) or ())]
    carried = len(alleles.variants) // 20 if alleles and not placer.members else 0
    lengths = [graph.length(walk) for walk in walks]
    some = (tokenizer.encode(Placement.of_walk(graph, walk)) for walk in walks[:8])
    tokens = carried + sum(len(row) + 1 for row in some if row is not None)
    phases = Counter(sample for sample, _ in {(member.sample, member.phase) for member in placer.members})
    ploidies = sorted(phases.values()) or usual.ploidies
    return Extent(
        max(*lengths, longest if alleles else 1),
        sum(lengths[:8]) / tokens,
        # Among assemblies, a lone haplotype is a reference or a missing one, not a haploid person.
        tuple(ploidies) if alleles else (max(multimode(ploidies)),),
    )


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    facts = {
        "format_version": FORMAT_VERSION,
        "settings": asdict(tokenizer.settings),
        "vocab_size": tokenizer.vocab_size,
        "extent": asdict(tokenizer.extent),
        "graph": tokenizer.pangenome is not None,
    }
    write_json(folder / "tokenizer.json", facts)
    write_arrays(folder / "learned.safetensors", tokenizer.learned)
    if tokenizer.pangenome and tokenizer.routes:
        tokenizer.pangenome.save(folder)
        write_arrays(folder / "routes.safetensors", asdict(tokenizer.routes))


def load_tokenizer(folder: Path) -> Tokenizer:
    facts = read_json(folder / "tokenizer.json", FORMAT_VERSION)
    try:
        settings = validated(TokenizerSettings, facts["settings"], folder / "tokenizer.json")
        pangenome = routes = None
        if facts["graph"]:
            types = dict.fromkeys(("offsets", "counts", "defaults"), "int64")
            arrays = read_arrays(folder / "routes.safetensors", **types, targets="int32", before="int32")
            pangenome, routes = Pangenome.load(folder), Routes(**arrays)
            routes.check(pangenome)
        tokenizer = scheme_of(settings)(settings, pangenome, routes)
        tokenizer.adopt(read_arrays(folder / "learned.safetensors"))
        tokenizer.extent = validated(Extent, facts["extent"], folder / "tokenizer.json")
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise UserError(f"{folder}: the tokenizer is damaged: {error}") from error
    return tokenizer
