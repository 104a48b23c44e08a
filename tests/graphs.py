"""Random graphs with loops and inversions, and small models on them."""

from pathlib import Path

import numpy as np
import torch

from pansynth.cache import Cache
from pansynth.cohort import dna
from pansynth.cohort.cohort import Cohort, Haplotype
from pansynth.cohort.gfa import GraphWalks
from pansynth.cohort.graph import Graph, reverse_walk
from pansynth.cohort.placing import Placer
from pansynth.cohort.ragged import Ragged
from pansynth.settings.pipeline import ModelSettings, TokenizerSettings
from pansynth.tokenizers.corpus import Corpus, write_corpus
from pansynth.tokenizers.store import fit_tokenizer


def random_cohort(seed, people=12, nodes=30):
    """Haplotypes descend from three founders by skipping, repeating and inverting runs of nodes."""
    rng = np.random.default_rng(seed)
    bases = [rng.choice(dna.LETTERS, rng.integers(1, 14), p=[0.245] * 4 + [0.02]) for _ in range(nodes)]
    bases[0], bases[-1] = rng.choice(dna.LETTERS[:4], (2, 300))  # long ends settle the strand

    def mutated(walk, times):
        for _ in range(times):
            first = rng.integers(1, max(len(walk) - 1, 2))
            last = min(first + rng.integers(1, 4), len(walk) - 1)
            run = walk[first:last]
            walk = np.r_[
                walk[:first], [run[:0], np.tile(run, 2), reverse_walk(run)][rng.integers(3)], walk[last:]
            ]
        return walk

    founders = [mutated(2 * np.arange(nodes), 5) for _ in range(3)]
    walks = [mutated(founders[rng.integers(3)], rng.integers(3)) for _ in range(2 * people)]
    walks = Ragged.of(reverse_walk(walk) if rng.random() < 0.4 else walk for walk in walks)
    names = [f"p{row // 2}#{row % 2}#c" for row in range(len(walks))]
    store = GraphWalks(Graph.of_walks(Ragged.of(bases, np.uint8), walks), walks, names)
    haplotypes = [
        Haplotype(n, n.split("#")[0], n[-3], n.split("#")[0], store, row) for row, n in enumerate(names)
    ]
    return Cohort(haplotypes, frozenset(), None, [], {}, str(seed))


def fitted(cohort, members=None, **settings):
    placer = Placer(cohort, cohort.haplotypes[:members], True, Cache(Path("cache")))
    return fit_tokenizer(TokenizerSettings(**settings), placer), placer


def small_model(name, context=8, tied=True, seed=0, **settings):
    """A model whose weights are large enough to matter, its tokenizer and a corpus."""
    from pansynth.training.gpt2 import build_model

    cohort = random_cohort(seed)
    tokenizer, placer = fitted(cohort, name=name, k=2, **settings)
    folder = Path(f"corpus-{name}-{seed}").absolute()
    folder.mkdir(exist_ok=True)
    write_corpus(folder, tokenizer, map(placer.place, cohort.haplotypes))
    shape = ModelSettings(layers=2, width=16, heads=2, context=context, tied=tied)
    model = build_model(shape, tokenizer.vocab_size, seed)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return model.eval(), tokenizer, Corpus(folder)


def plain_loss(model, tokenizer, corpus, start, length):
    """One window's loss in nats, from Hugging Face's own forward pass and a softmax for each choice."""
    ids = torch.tensor(corpus.tokens.values[start : start + length + 1].astype(np.int64))
    logits = model(ids[None, :-1]).logits[0]
    grammar = tokenizer.grammar
    if grammar is None:
        return torch.nn.functional.cross_entropy(logits, ids[1:], reduction="sum")
    total = 0 * logits.sum()
    for row, wanted, state in zip(logits, ids[1:].tolist(), corpus.spans[start:, 0], strict=False):
        while True:
            options = slice(grammar.offsets[state], grammar.offsets[state + 1])
            tokens = grammar.tokens[options].tolist()
            scores = torch.where(
                torch.tensor(tokens) < 0, 0, row[tokens] + torch.tensor(grammar.priors[options])
            )
            way = tokens.index(wanted if wanted in tokens else -1)
            total = total - scores.log_softmax(0)[way]
            if wanted in tokens:
                break
            state = grammar.targets[options][way]
    return total
