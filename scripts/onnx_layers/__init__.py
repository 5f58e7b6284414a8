"""Finds the instance and group norms of an ONNX model, for config_from_onnx.py."""


class ModelError(Exception):
    """The model, or the sizes given for it, cannot make a config."""


class MissingPackageError(Exception):
    """An optional package is needed, and not installed."""


def shown(name: str | bytes) -> str:
    """A name without control characters. Protobuf gives bytes for one that is not UTF-8."""
    text = name.decode(errors="backslashreplace") if isinstance(name, bytes) else name
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
