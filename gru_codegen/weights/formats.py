"""Tells a file's format from its first bytes. Names such as .tar, .pkl and .bin say nothing."""

import re
import zipfile
from enum import Enum
from pathlib import Path

from ..errors import ConfigError
from .limits import parsing


class Format(Enum):
    """Each value completes "it is not ..."."""

    CHECKPOINT = "a state dict that torch.save wrote"
    SAFETENSORS = "a safetensors file"
    ONNX = "an ONNX model"
    KERAS = "a Keras file"


_READ = "Those that are read are torch.save's, safetensors, ONNX, and Keras's .keras and .h5"
_USE_STATE_DICT = "Save the model's state_dict() with torch.save"
# A kind that is not read stands as its name and what to do.
_Kind = Format | tuple[str, str]
_BY_START: dict[bytes, _Kind] = {
    rb".{4}\0{4}\{": Format.SAFETENSORS,
    rb"\x89HDF": Format.KERAS,
    rb"\x80[\2-\5](\x95.{8})?\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19": Format.CHECKPOINT,
    rb".{4}TFL3": ("a TensorFlow Lite model", "Use the Keras file that it was made from"),
    rb".{4}ORTM": ("in onnxruntime's own format", "Use the ONNX model that it was made from"),
    rb"\x93NUMPY": ("a NumPy array (.npy)", _READ),
    rb"GGUF": ("a GGUF file", _READ),
    rb"\x1f\x8b\x08|\xfd7zXZ|BZh\d|\x28\xb5\x2f\xfd|7z\xbc\xaf": ("a compressed file", "Unpack it first"),
    rb".{257}ustar": ("a tar archive", "Unpack it first"),
    rb"version https://git-lfs": ("a Git LFS pointer to the weights", "Get them with `git lfs pull`"),
    rb"\x80[\2-\5](?!\x8a).": ("a pickle that torch.save did not write", _READ),
}
_BY_MEMBER: dict[str, _Kind] = {
    r"[^/]+/constants\.pkl": ("a TorchScript archive", _USE_STATE_DICT),
    r"([^/]+/)?(archive_format|serialized_exported_program\.json)": ("a torch.export program", _USE_STATE_DICT),
    r"[^/]+/data\.pkl": Format.CHECKPOINT,
    r"model\.weights\.h5": Format.KERAS,
    r"model\.weights\.(json|npz)": ("a .keras file with its weights in shards or in npz", "Save it as one .h5 file"),
    r".*\.npy": ("a NumPy archive (.npz)", _READ),
}
_BY_SUFFIX = {
    **dict.fromkeys((".pt", ".pth", ".ckpt"), Format.CHECKPOINT),
    **dict.fromkeys((".keras", ".h5", ".hdf5"), Format.KERAS),
    ".safetensors": Format.SAFETENSORS,
    ".onnx": Format.ONNX,
}
# The version of the format, then another field of ModelProto. Protobuf has no signature, and Core ML starts alike.
_LIKE_ONNX = re.compile(rb"\x08[\x03-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]")


def format_of(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise ConfigError("the file is empty")
    named = _BY_SUFFIX.get(path.suffix.lower())
    if start.startswith(b"PK\3\4"):
        kind = _zipped_kind(path, named)
    elif _LIKE_ONNX.match(start) and start[4:8] != bytes(4) and path.suffix != ".mlmodel":
        kind = Format.ONNX
    else:
        kind = next((each for pattern, each in _BY_START.items() if re.match(pattern, start, re.DOTALL)), None) or named
    if kind is None:
        raise ConfigError(f"its format is not known. {_READ}")
    if isinstance(kind, tuple):
        raise ConfigError(f"it is {kind[0]}, which is not a format that is read. {kind[1]}")
    return kind


def _zipped_kind(path: Path, named: Format | None) -> _Kind | None:
    with parsing(named.value if named else "a zip archive"), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    found = (kind for pattern, kind in _BY_MEMBER.items() if any(re.fullmatch(pattern, name) for name in names))
    return next(found, ("a zip archive of other files", "Unpack it first"))
