"""The official model bundle: a .keras file or text weights, and a Keras tokenizer. No TensorFlow."""

import io
import json
import zipfile
from pathlib import Path
from typing import IO, Any, AnyStr

import h5py
import numpy as np
import torch

from pansynth.errors import UserError
from pansynth.files import atomic, read_json, reading, write_json
from pansynth.protein.model import Dashformer
from pansynth.protein.shape import ALPHABET, HEADS, STANDARD, TOKENS

FORMAT_VERSION = 1
WEIGHTS_FOLDER = "dashformer_model_parameters"
TOKENIZER_FILE = "dashformer_tokenizer.json"
MAX_BYTES = 64 << 20  # of each file, unpacked; the largest official one has 1.7 MB
MAX_WEIGHT = 1e6  # so that no sum or square overflows

# The layers that each text file holds, in order.
_TEXT_FILES = {
    "embedding_Embedding_weights.txt": ("embedding",),
    "positional_encoding_Lookup.txt": ("positions",),
    "transformer_block_Query_weights.txt": ("query",),
    "transformer_block_Key_weights.txt": ("key",),
    "transformer_block_Value_weights.txt": ("value",),
    "transformer_block_CombineHead_weights.txt": ("combine",),
    "transformer_block_LayerNorm1_weights.txt": ("norm1",),
    "transformer_block_FFN_weights.txt": ("expand", "contract"),
    "transformer_block_LayerNorm2_weights.txt": ("norm2",),
    "Dense_Classifier_DenseClassifier_weights.txt": ("classifier",),
}
# Where each layer lies in model.weights.h5, without the names of Keras's own containers.
_KERAS_GROUPS = {
    "embedding": "embedding",
    "query": "transformer_block/att/query_dense",
    "key": "transformer_block/att/key_dense",
    "value": "transformer_block/att/value_dense",
    "combine": "transformer_block/att/combine_heads",
    "norm1": "transformer_block/layernorm1",
    "expand": "transformer_block/ffn/dense",
    "contract": "transformer_block/ffn/dense_2",
    "norm2": "transformer_block/layernorm2",
    "classifier": "dense",
}
_KERAS_CONTAINERS = {"_layer_checkpoint_dependencies", "layers", "vars"}
_KERAS_LAYERS = ["Embedding", "PositionalEncoding", "TransformerBlock", "GlobalAveragePooling1D", "Dense"]
_KERAS_OPTIONS = {
    "num_heads": HEADS,
    "attention_block_activation_type": "relu",
    "use_positional_encoding": 1,
    "mask_zero": False,
}


def _arrays(model: Dashformer, *layers: str) -> list[np.ndarray]:
    """Writable views of the layers' weights as Keras lays them out: a matrix is (inputs, outputs)."""
    arrays = []
    for name in layers:
        layer = getattr(model, name)
        tensors = [layer] if isinstance(layer, torch.Tensor) else layer.parameters()
        views = [tensor.detach().numpy() for tensor in tensors]
        arrays += [view.T for view in views] if isinstance(layer, torch.nn.Linear) else views
    return arrays


def read_model(path: Path, tokenizer: Path | None = None) -> Dashformer:
    """`path` is a .keras file, a folder of text weights, or a folder that holds either."""
    model, source = Dashformer().requires_grad_(False), _find_weights(path)
    if (source.parent / "model.json").is_file() and source.name == WEIGHTS_FOLDER:
        read_json(source.parent / "model.json", FORMAT_VERSION)
    with np.errstate(over="ignore", invalid="ignore"):
        (_read_text if source.is_dir() else _read_keras)(model, source)
    if not all((tensor.abs() <= MAX_WEIGHT).all() for tensor in model.state_dict().values()):
        raise UserError(f"{source}: some weights are not finite, or are beyond ±{MAX_WEIGHT:,.0f}")
    beside = (folder / TOKENIZER_FILE for folder in (source, source.absolute().parent))
    if tokenizer := tokenizer or next((file for file in beside if file.is_file()), None):
        # Reordering the embeddings lets every model share one alphabet, so a client needs no tokenizer.
        model.embedding.weight.copy_(model.embedding.weight[_read_tokenizer(tokenizer)])
    return model


def _find_weights(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    if path.is_file() or any((path / name).exists() for name in _TEXT_FILES):
        return path
    found = sorted(path.glob("*.keras")) or [path / WEIGHTS_FOLDER]
    if len(found) > 1:
        raise UserError(f"{path}: holds {len(found)} .keras files; name one")
    if not found[0].exists():
        raise UserError(f"{path}: holds no model: no .keras file, text weights or {WEIGHTS_FOLDER}/")
    return found[0]


def _whole(stream: IO[AnyStr], path: Path) -> AnyStr:
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UserError(f"{path}: unpacks to over {MAX_BYTES >> 20} MB, too much for this model")
    return content


def _read_text(model: Dashformer, folder: Path) -> None:
    for name, layers in _TEXT_FILES.items():
        with reading(folder / name) as stream:
            words = _whole(stream, folder / name).split()
        try:
            numbers = np.array(words, np.float32)
        except ValueError as error:
            raise UserError(f"{folder / name}: {str(error)[:80]}") from error
        arrays = _arrays(model, *layers)
        ends = np.cumsum([array.size for array in arrays])
        if len(numbers) != ends[-1]:
            raise UserError(f"{folder / name}: has {len(numbers):,} numbers; this model needs {ends[-1]:,}")
        for array, part in zip(arrays, np.split(numbers, ends[:-1]), strict=True):
            array[:] = part.reshape(array.shape)


def _read_keras(model: Dashformer, path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            config, weights = (
                _whole(archive.open(name), path) for name in ("config.json", "model.weights.h5")
            )
        _check_layers(json.loads(config)["config"]["layers"], path)
        _read_hdf5(model, weights, path)
    except UserError:
        raise
    except Exception as error:  # on damage, zipfile, its codecs and h5py raise a dozen kinds between them
        raise UserError(f"{path}: not a whole .keras file: {str(error)[:200]}") from error


def _check_layers(layers: list[dict[str, Any]], path: Path) -> None:
    kinds = [layer["class_name"] for layer in layers if layer["class_name"] not in ("InputLayer", "Dropout")]
    if kinds != _KERAS_LAYERS:
        raise UserError(f"{path}: has the layers {str(kinds)[:200]}; this model needs {_KERAS_LAYERS}")
    options = {key: value for layer in layers for key, value in layer["config"].items()}
    for key, expected in _KERAS_OPTIONS.items():
        if options.get(key, expected) != expected:
            raise UserError(f"{path}: has {key}={options[key]!r:.40}; this model needs {expected}")


def _read_hdf5(model: Dashformer, content: bytes, path: Path) -> None:
    with h5py.File(io.BytesIO(content)) as weights:
        names: list[str] = []
        weights.visit(names.append)  # follows no link to another file
        plain = {"/".join(p for p in name.split("/") if p not in _KERAS_CONTAINERS): name for name in names}
        for layer, group in _KERAS_GROUPS.items():
            for index, array in enumerate(_arrays(model, layer)):
                name = f"{group}/{index}"
                stored = weights[plain[name]] if name in plain else None
                if not isinstance(stored, h5py.Dataset) or stored.shape != array.shape:
                    raise UserError(f"{path}: has no weights {name} of shape {array.shape}")
                # Keras writes no chunks, which can be of any size and name a plugin to unpack them.
                if stored.external or stored.is_virtual or stored.chunks or stored.dtype.kind != "f":
                    raise UserError(f"{path}: {name} is not a plain array of numbers inside the file")
                array[:] = stored[()]


def _read_tokenizer(path: Path) -> list[int]:
    """The model's own token for each of ours. A rare letter that it lacks is read as X."""
    try:
        with reading(path) as stream:
            content = json.loads(_whole(stream, path))
        content = json.loads(content) if isinstance(content, str) else content
        index = content["config"]["word_index"]
        words = {
            word.upper(): token
            for word, token in (json.loads(index) if isinstance(index, str) else index).items()
        }
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"{path}: not a Keras tokenizer: it has no config.word_index") from error
    tokens: list[Any] = [words.get(letter) for letter in ALPHABET[:STANDARD]]
    tokens += [words.get(letter, words.get("X")) for letter in ALPHABET[STANDARD:]]
    for letter, token in zip(ALPHABET, tokens, strict=True):
        if not isinstance(token, int) or not 0 < token < TOKENS or tokens[:STANDARD].count(token) > 1:
            raise UserError(f"{path}: {letter} has no token of its own from 1 to {TOKENS - 1}")
    return [0, *tokens]


def check_no_model(folder: Path) -> None:
    names = (WEIGHTS_FOLDER, TOKENIZER_FILE, *_TEXT_FILES)
    for taken in (*(folder / name for name in names), *folder.glob("*.keras")):
        if taken.exists():
            raise UserError(f"{folder}: already holds a model ({taken.name}); choose another folder")


def write_model(model: Dashformer, folder: Path) -> None:
    """The text form, with its tokenizer. Nine digits give back every weight exactly."""
    words = {letter.lower(): token for token, letter in enumerate(ALPHABET, 1)}
    config = {
        "lower": True,
        "split": " ",
        "word_index": json.dumps(words),
        "index_word": json.dumps({token: word for word, token in words.items()}),
        **dict.fromkeys(("word_counts", "word_docs", "index_docs"), "{}"),
    }
    with atomic(folder / WEIGHTS_FOLDER) as scratch:
        scratch.mkdir()
        for name, layers in _TEXT_FILES.items():
            with (scratch / name).open("w") as stream:
                for array in _arrays(model, *layers):
                    np.savetxt(stream, array, "%.9g")
        # Last, as a tokenizer that a failure left behind would count as a model.
        write_json(folder / "model.json", {"format_version": FORMAT_VERSION})
        write_json(folder / TOKENIZER_FILE, {"class_name": "Tokenizer", "config": config})
