"""Digests of content. They key stored jobs and seed the folds, so no digest may ever change."""

import hashlib
from typing import Any

import numpy as np

_PLAIN = (str, bytes, int, float, np.generic, type(None))


def _is_plain(value: Any) -> bool:
    """Whether the value's repr spells out all of it."""
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    if type(value) is dict:
        return _is_plain(list(value.items()))
    return isinstance(value, _PLAIN)


def _spelt(value: Any) -> bytes:
    if not _is_plain(value):
        raise TypeError(f"Cannot take the fingerprint of {value!r:.80}.")
    return repr(value).encode()


def fingerprint(*items: Any) -> str:
    """A digest that is equal only for equal content.

    It takes arrays, CSR matrices, plain values in lists, tuples and dicts, and objects with a
    ``content_key``. Anything else is a TypeError, since its repr may leave something out.
    """
    digest = hashlib.blake2b(digest_size=16)
    for item in items:
        is_csr = getattr(item, "format", None) == "csr"
        if is_csr or isinstance(item, np.ndarray):
            digest.update(repr((item.shape, item.dtype.str, is_csr)).encode())
            for part in (item.data, item.indices, item.indptr) if is_csr else (item,):
                if part.dtype.hasobject:
                    digest.update(_spelt(part.tolist()))
                else:
                    digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(_spelt(getattr(item, "content_key", item)) + b"\0")
    return digest.hexdigest()
