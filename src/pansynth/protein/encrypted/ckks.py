"""CKKS by Microsoft SEAL: parameters, keys, encoding, encryption, key switching and rescaling.

Ciphertexts are held as arrays of residues, so that sums and products can run as vectorised loops and
matrix products (see arithmetic.py). They pass to and from SEAL in its serialized layout. This is the
only file that knows that layout, and the reason why seal-python's version is pinned.
"""

import itertools
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import seal

from pansynth.protein.encrypted.designs import BATCH, RING_DEGREE, ROTATIONS, SLOTS, Design

# The public evaluation keys. Rotating by no step is SEAL's name for conjugation.
KEY_NAMES = ("relinearize", *(f"rotate{step}" for step in (0, *ROTATIONS)))

# The slots of the monomial X^(N/2): a square root of -1 that costs no precision to multiply by.
IMAGINARY = np.tile([1j, -1j], SLOTS // 2)

_HEADER = struct.Struct("<8sQ")  # magic number, version and compression; size in bytes
_CIPHERTEXT = struct.Struct("<4Q?QQQdQ")  # level, NTT form, parts, degree, primes, scale, correction


@dataclass(frozen=True)
class Cipher:
    """Slots times `scale`. One part is a plaintext, two a ciphertext, three a product of two."""

    residues: np.ndarray  # uint32, [parts, level, RING_DEGREE], in NTT form
    scale: float

    @property
    def parts(self) -> int:
        return self.residues.shape[0]

    @property
    def level(self) -> int:
        """How many primes are left."""
        return self.residues.shape[1]

    def at(self, level: int) -> "Cipher":
        """The same value with fewer primes, which makes all work on it cheaper."""
        assert level <= self.level
        return Cipher(self.residues[:, :level], self.scale)

    def times(self, factor: float) -> "Cipher":
        """A positive multiple: the same residues, read at another scale."""
        return Cipher(self.residues, self.scale / factor)


def choose_primes(design: Design) -> list[int]:
    """For each size, the nearest unused prime that allows the NTT; in SEAL's order."""
    primes: list[int] = []
    for bits in (*design.base, *reversed(design.levels), design.special):
        nearest = round(2**bits / (2 * RING_DEGREE))
        multiples = (nearest + sign * distance for distance in itertools.count() for sign in (-1, 1))
        candidates = (multiple * 2 * RING_DEGREE + 1 for multiple in multiples if multiple > 0)
        primes.append(next(q for q in candidates if q not in primes and seal.Modulus(q).is_prime()))
    return primes


def modulus_bits(design: Design) -> int:
    return math.prod(choose_primes(design)).bit_length()


class Ring:
    """A design's CKKS parameters, and all that SEAL does under them without a key."""

    def __init__(self, design: Design) -> None:
        primes = choose_primes(design)
        parameters = seal.EncryptionParameters(seal.scheme_type.ckks)
        parameters.set_poly_modulus_degree(RING_DEGREE)
        parameters.set_coeff_modulus([seal.Modulus(prime) for prime in primes])
        self.context = seal.SEALContext(parameters, True, seal.sec_level_type.tc128)
        if not self.context.parameters_set():
            raise ValueError(f"SEAL refuses the parameters: {self.context.parameter_error_message()}")
        self.primes = primes[:-1]
        self.encoder = seal.CKKSEncoder(self.context)
        self.evaluator = seal.Evaluator(self.context)
        self._level_ids = {}
        data = self.context.first_context_data()
        for level in range(len(self.primes), 0, -1):
            self._level_ids[level] = data.parms_id()
            data = data.next_context_data()
        self._magic = self.encoder.encode(1.0, 1.0).to_bytes()[:8]
        self.imaginary = self.encode(IMAGINARY, 1.0)

    def encode(self, slots: np.ndarray, scale: float) -> Cipher:
        plain = self.encoder.encode_complex(slots.astype(np.complex128), scale)
        return Cipher(_tail(plain.to_bytes(), 1, len(self.primes)), scale)

    def to_seal(self, cipher: Cipher) -> seal.Ciphertext:
        count = cipher.residues.size
        array = _HEADER.pack(self._magic, _HEADER.size + 8 + 8 * count) + struct.pack("<Q", count)
        level_id = self._level_ids[cipher.level]
        # Scales are tracked here; SEAL is told 1, which it never finds out of bounds.
        head = _CIPHERTEXT.pack(*level_id, True, cipher.parts, RING_DEGREE, cipher.level, 1.0, 1) + array
        start = _HEADER.pack(self._magic, _HEADER.size + len(head) + 8 * count)
        native = seal.Ciphertext()
        native.load_bytes(
            self.context, b"".join([start, head, cipher.residues.astype("<u8", order="C").data])
        )
        return native

    def from_seal(self, native: seal.Ciphertext, scale: float) -> Cipher:
        return Cipher(_tail(native.to_string(), native.size(), native.coeff_modulus_size()), scale)

    def divisor(self, level: int, drop: int = 1) -> int:
        """What rescaling by `drop` primes from `level` divides by."""
        return math.prod(self.primes[level - drop : level])


def _tail(serialized: bytes, parts: int, level: int) -> np.ndarray:
    """SEAL writes the residues last, as 64-bit words."""
    count = parts * level * RING_DEGREE
    words = np.frombuffer(serialized, "<u8", count, len(serialized) - 8 * count)
    return words.astype(np.uint32).reshape(parts, level, RING_DEGREE)


class SecretKey:
    """The client's side."""

    def __init__(self, ring: Ring, serialized: bytes | None = None) -> None:
        """Without `serialized`, SEAL draws a new key from the operating system's entropy."""
        self.ring = ring
        if serialized is None:
            self._key = seal.KeyGenerator(ring.context).secret_key()
        else:
            self._key = ring.context.from_secret_str(serialized)

    def serialize(self) -> bytes:
        return self._key.to_string()

    def evaluation_key(self, name: str) -> bytes:
        generator = seal.KeyGenerator(self.ring.context, self._key)
        if name == "relinearize":
            return generator.create_relin_keys().to_string()
        key = seal.GaloisKeys()
        generator.create_galois_keys([int(name.removeprefix("rotate")) * BATCH], key)
        return key.to_string()

    def encrypt(self, slots: np.ndarray, scale: float) -> Cipher:
        plain = self.ring.encoder.encode_complex(slots.astype(np.complex128), scale)
        encryptor = seal.Encryptor(self.ring.context, self._key)
        return self.ring.from_seal(encryptor.encrypt_symmetric(plain), scale)

    def decrypt(self, cipher: Cipher) -> np.ndarray:
        plain = seal.Decryptor(self.ring.context, self._key).decrypt(self.ring.to_seal(cipher))
        return self.ring.encoder.decode_complex(plain) / cipher.scale


class Switcher:
    """The server's side: the operations that need the evaluation keys."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self._keys: dict[str, seal.RelinKeys | seal.GaloisKeys] = {}

    def load_key(self, name: str, serialized: bytes) -> None:
        context = self.ring.context
        load = context.from_relin_str if name == "relinearize" else context.from_galois_str
        self._keys[name] = load(serialized)
        # SEAL finds that a key is for another operation only when it is used.
        trial = Cipher(np.ones((3 if name == "relinearize" else 2, 1, RING_DEGREE), np.uint32), 1)
        if name == "relinearize":
            self.settle(trial, drop=0)
        elif step := int(name.removeprefix("rotate")):
            self.rotate(trial, step)
        else:
            self.conjugate(trial)

    def _apply(self, operation: Callable[[seal.Ciphertext], object], cipher: Cipher, scale: float) -> Cipher:
        """Run one of SEAL's operations in place."""
        if cipher.residues[1:, 0].any():
            native = self.ring.to_seal(cipher)
            operation(native)
            return self.ring.from_seal(native, scale)
        # Weights that are all 0 leave a value that hides nothing, which SEAL refuses to work on.
        # So it gets a mask, and what becomes of the mask alone is taken away.
        mask = np.zeros_like(cipher.residues)
        mask[1] = np.random.default_rng(0).integers(min(self.ring.primes), size=mask.shape[1:])
        masked, alone = (
            self._apply(operation, Cipher(r, scale), scale) for r in (cipher.residues + mask, mask)
        )
        primes = np.array(self.ring.primes[: masked.level])[:, None]
        return Cipher(((masked.residues.astype(np.int64) - alone.residues) % primes).astype(np.uint32), scale)

    def settle(self, cipher: Cipher, drop: int = 1) -> Cipher:
        """Bring a product back to two parts, and rescale by `drop` primes."""

        def operation(native: seal.Ciphertext) -> None:
            if cipher.parts == 3:
                self.ring.evaluator.relinearize_inplace(native, self._keys["relinearize"])
            for _ in range(drop):
                self.ring.evaluator.rescale_to_next_inplace(native)

        return self._apply(operation, cipher, cipher.scale / self.ring.divisor(cipher.level, drop))

    def rotate(self, cipher: Cipher, step: int) -> Cipher:
        """Position p receives what position p + step held."""
        rotate, key = self.ring.evaluator.rotate_vector_inplace, self._keys[f"rotate{step}"]
        return self._apply(lambda native: rotate(native, step * BATCH, key), cipher, cipher.scale)

    def conjugate(self, cipher: Cipher) -> Cipher:
        conjugate, key = self.ring.evaluator.complex_conjugate_inplace, self._keys["rotate0"]
        return self._apply(lambda native: conjugate(native, key), cipher, cipher.scale)
