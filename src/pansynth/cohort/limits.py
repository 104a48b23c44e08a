"""Limits on the size of inputs. They lie far above one locus, so that a whole genome is refused at once."""

MAX_LOCUS = 20_000_000  # bases of one sequence or region; four times the MHC
MAX_GRAPH_BASES = 200_000_000  # in all segments of a GFA
MAX_GFA_BYTES = 4_000_000_000  # uncompressed; it is held in memory
MAX_FASTA_BASES = 20_000_000_000  # of one file; it is copied into the cache
MAX_PLOIDY = 16
