"""Spectrograms, and the cepstral coefficients that speech models read."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opwright import Spec, kernel, shape_rule
from opwright.authoring import Array, Shape, no_gradient
from opwright.runtime.values.errors import require
from opwright.runtime.values.memory import require_fits

_LEAST_ENERGY = 1e-12

no_gradient("AudioSpectrogram", "Mfcc")


def _transform_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


@shape_rule("AudioSpectrogram")
def _spectrogram_shape(input: Spec, *, window_size: int, stride: int) -> Shape:
    require(window_size >= 2, f"window_size must be 2 or more, got {window_size}")
    require(stride >= 1, f"stride must be positive, got {stride}")
    samples, channels = input.with_rank(2)
    count = None if samples is None else max(0, (samples - window_size) // stride + 1)
    return channels, count, _transform_length(window_size) // 2 + 1


@kernel("AudioSpectrogram")
def _spectrogram(
    input: Array, *, window_size: int, stride: int, magnitude_squared: bool
) -> Array:
    length = _transform_length(window_size)
    if len(input) < window_size:
        return np.zeros((input.shape[1], 0, length // 2 + 1), np.float32)
    windows = sliding_window_view(input.T, window_size, axis=1)[:, ::stride]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi / window_size * np.arange(window_size))
    spectrum = np.fft.rfft(windows * hann, length)
    power: Array = spectrum.real**2 + spectrum.imag**2
    return power if magnitude_squared else np.sqrt(power)


@shape_rule("Mfcc")
def _mfcc_shape(
    spectrogram: Spec,
    sample_rate: Spec,
    *,
    lower_frequency_limit: float,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Shape:
    channels, windows, bins = spectrogram.with_rank(3)
    if bins is not None and bins < 2:
        spectrogram.refuse("have 2 or more frequencies")
    rate = sample_rate.as_int()
    require(rate is None or rate > 0, f"sample_rate must be positive, got {rate}")
    require(
        0 <= lower_frequency_limit < upper_frequency_limit,
        "the frequency limits must rise from 0 or more, "
        f"got {lower_frequency_limit} and {upper_frequency_limit}",
    )
    require(
        1 <= dct_coefficient_count <= filterbank_channel_count,
        f"dct_coefficient_count must be from 1 to the {filterbank_channel_count} "
        f"filters, got {dct_coefficient_count}",
    )
    return channels, windows, dct_coefficient_count


@kernel("Mfcc")
def _mfcc(
    spectrogram: Array,
    sample_rate: Array,
    *,
    lower_frequency_limit: float,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> Array:
    count, bins = filterbank_channel_count, spectrogram.shape[2]
    require_fits((count, bins + dct_coefficient_count), np.float64)
    limits = lower_frequency_limit, upper_frequency_limit
    band, filters = _mel_filters(bins, int(sample_rate), *limits, count)
    energies = np.sqrt(spectrogram[..., band], dtype=np.float64) @ filters
    angles = np.outer(np.arange(count) + 0.5, np.arange(dct_coefficient_count))
    cosines = np.sqrt(2 / count) * np.cos(np.pi / count * angles)
    coefficients: Array = np.log(np.maximum(energies, _LEAST_ENERGY)) @ cosines
    return coefficients


@functools.lru_cache(maxsize=4)
def _mel_filters(
    bins: int, rate: int, lower: float, upper: float, count: int
) -> tuple[slice, Array]:
    """The frequencies that are used, and the weight of each in each filter."""
    hertz_per_bin = 0.5 * rate / (bins - 1)
    require(
        upper / hertz_per_bin < bins,
        f"upper_frequency_limit must be at most half of sample_rate, {rate / 2:g}; "
        f"got {upper:g}",
    )
    band = slice(int(1.5 + lower / hertz_per_bin), int(upper / hertz_per_bin) + 1)
    # The mel scale, without its constant factor.
    mels = np.log1p(np.arange(bins)[band] * hertz_per_bin / 700)
    first, last = np.log1p([lower / 700, upper / 700])
    places = (mels - first) / (last - first) * (count + 1)
    return band, np.maximum(1 - abs(places[:, None] - np.arange(1, count + 1)), 0)
