import numpy as np
import scipy.fft
import scipy.signal

from tests.ops.table import Case, Refused, normal, uniform

SOUND = normal(23, 2, dtype=np.float32)
POWER = uniform(0, 9, 2, 3, 129, dtype=np.float32)


def by_scipy(sound):
    _, _, spectra = scipy.signal.stft(
        sound.T, nperseg=6, noverlap=2, nfft=8, boundary=None, padded=False
    )
    return 3 * abs(spectra).swapaxes(1, 2)  # SciPy divides by the window's sum


def by_triangles(power, rate):
    """With the default limits, whose first frequency is the second of 129."""
    mels = np.log1p(np.linspace(0, rate / 2, 129) / 700)
    corners = np.linspace(*np.log1p([20 / 700, 4000 / 700]), 42)
    filters = [np.interp(mels, corners[i : i + 3], [0, 1, 0]) for i in range(40)]
    energies = np.sqrt(power.astype(float)) @ np.transpose(filters)
    return scipy.fft.dct(np.log(energies))[..., :13] / np.sqrt(2 * 40)


CASES = [
    Case("AudioSpectrogram", SOUND, window_size=6, stride=4, expect=by_scipy),
    Case("AudioSpectrogram", SOUND, window_size=4, stride=9, magnitude_squared=True),
    Case(
        "AudioSpectrogram", SOUND, window_size=24, stride=1, expect=np.zeros((2, 0, 17))
    ),
    Refused("AudioSpectrogram", SOUND, window_size=1, stride=1, match="2 or more"),
    Refused("AudioSpectrogram", SOUND, window_size=2, stride=0, match="positive"),
    Refused("AudioSpectrogram", SOUND[0], window_size=2, stride=1, match="rank 2"),
    Case("Mfcc", POWER, 16000, expect=by_triangles),
    Case(
        "Mfcc",
        POWER,
        8000,
        lower_frequency_limit=310.0,
        filterbank_channel_count=100,
        dct_coefficient_count=100,
    ),
    Refused("Mfcc", POWER, 4000, match="at most half of sample_rate"),
    Refused("Mfcc", POWER, 0, match="sample_rate must be positive"),
    Refused("Mfcc", POWER[..., :1], 16000, match="2 or more frequencies"),
    Refused("Mfcc", POWER, 16000, lower_frequency_limit=5e3, match="must rise"),
    Refused("Mfcc", POWER, 16000, dct_coefficient_count=41, match="the 40 filters"),
]
CANCELS = ["Mfcc"]
