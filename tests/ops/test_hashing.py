"""Strings hash alike, whichever package the module `farmhash` came from."""

import sys
from types import SimpleNamespace

import farmhash
import pytest

import opwright as ow
from opwright.generated import StringToHashBucketFast


def test_the_module_of_pyfarmhash_serves_too(scope, monkeypatch):
    expected = StringToHashBucketFast(scope, b"a\0b", 10**9).numpy()
    other = SimpleNamespace(fingerprint64=farmhash.Fingerprint64)
    monkeypatch.setitem(sys.modules, "farmhash", other)
    assert StringToHashBucketFast(scope, b"a\0b", 10**9).numpy() == expected


def test_a_module_that_went_with_pyfarmhash_is_named(scope, monkeypatch):
    monkeypatch.setitem(sys.modules, "farmhash", None)
    with pytest.raises(ow.FailedPreconditionError, match="force-reinstall cityhash"):
        StringToHashBucketFast(scope, b"a", 2)
