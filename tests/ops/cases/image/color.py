import colorsys

import numpy as np

from tests.ops.table import Case, Refused, uniform

PIXELS = uniform(0.1, 0.9, 3, 4, 3)
GREYS = np.array([[0.0, 0.0, 0.0], [0.5, 0.5, 0.5]])


def each_pixel(function, images):
    return np.apply_along_axis(lambda pixel: function(*pixel), -1, images)


def adjusted(turn=0.0, scale=1.0):
    def adjust(*rgb):
        hue, saturation, value = colorsys.rgb_to_hsv(*rgb)
        return colorsys.hsv_to_rgb((hue + turn) % 1, min(saturation * scale, 1), value)

    return each_pixel(adjust, PIXELS)


SINGLE, MEAN = PIXELS.astype(np.float32), PIXELS.mean((0, 1))

CASES = [
    Case("RGBToHSV", PIXELS, expect=each_pixel(colorsys.rgb_to_hsv, PIXELS)),
    Case("RGBToHSV", GREYS, expect=GREYS * [0, 0, 1], order=0, wrt=[]),
    Case("HSVToRGB", PIXELS, expect=each_pixel(colorsys.hsv_to_rgb, PIXELS)),
    Case("HSVToRGB", np.ones(3), expect=[1, 0, 0]),
    *(Case("AdjustHue", SINGLE, x, expect=adjusted(turn=x)) for x in (0.3, -1.6)),
    *(
        Case("AdjustSaturation", SINGLE, x, expect=adjusted(scale=x))
        for x in (0.5, 2.0)
    ),
    Case("AdjustContrastv2", SINGLE, 2.0, expect=2 * PIXELS - MEAN),
    Case("AdjustContrastv2", np.stack([SINGLE, 2 * SINGLE])[..., :2], 0.0),
    Refused("RGBToHSV", PIXELS[..., :2], match=r"shape \(3, 4, 3\)"),
    Refused("HSVToRGB", 1.0, match="rank 1 or more"),
    Refused("AdjustHue", SINGLE[0], 0.5, match="rank 3 or more"),
    Refused("AdjustSaturation", SINGLE[..., :1], 0.5, match=r"shape \(3, 4, 3\)"),
    Refused("AdjustContrastv2", SINGLE, [0.5], match="must be a scalar"),
]
