"""The Unicode script of a code point, as ICU numbers it."""

import functools
import sys
from typing import Any

_INVALID, _UNKNOWN = -1, 103
# Each script stands at its number. A dash is a number that no character has.
_SCRIPTS = """
    Common Inherited Arabic Armenian Bengali Bopomofo Cherokee Coptic Cyrillic Deseret
    Devanagari Ethiopic Georgian Gothic Greek Gujarati Gurmukhi Han Hangul Hebrew
    Hiragana Kannada Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Ogham
    Old_Italic Oriya Runic Sinhala Syriac Tamil Telugu Thaana Thai Tibetan
    Canadian_Aboriginal Yi Tagalog Hanunoo Buhid Tagbanwa Braille Cypriot Limbu Linear_B
    Osmanya Shavian Tai_Le Ugaritic - Buginese Glagolitic Kharoshthi Syloti_Nagri
    New_Tai_Lue Tifinagh Old_Persian Balinese Batak - Brahmi Cham - - - -
    Egyptian_Hieroglyphs - - - Pahawh_Hmong Old_Hungarian - Javanese Kayah_Li - - Lepcha
    Linear_A Mandaic - Meroitic_Hieroglyphs Nko Old_Turkic Old_Permic Phags_Pa
    Phoenician Miao - - - - - - Vai - Cuneiform - - Carian - Tai_Tham Lycian Lydian
    Ol_Chiki Rejang Saurashtra SignWriting Sundanese - Meetei_Mayek Imperial_Aramaic
    Avestan Chakma - Kaithi Manichaean Inscriptional_Pahlavi Psalter_Pahlavi -
    Inscriptional_Parthian Samaritan Tai_Viet - - Bamum Lisu - Old_South_Arabian
    Bassa_Vah Duployan Elbasan Grantha - - Mende_Kikakui Meroitic_Cursive
    Old_North_Arabian Nabataean Palmyrene Khudawadi Warang_Citi - - Mro Nushu Sharada
    Sora_Sompeng Takri Tangut - Anatolian_Hieroglyphs Khojki Tirhuta Caucasian_Albanian
    Mahajani Ahom Hatran Modi Multani Pau_Cin_Hau Siddham Adlam Bhaiksuki Marchen Newa
    Osage - - - Masaram_Gondi Soyombo Zanabazar_Square Dogra Gunjala_Gondi Makasar
    Medefaidrin Hanifi_Rohingya Sogdian Old_Sogdian Elymaic Nyiakeng_Puachue_Hmong
    Nandinagari Wancho Chorasmian Dives_Akuru Khitan_Small_Script Yezidi Cypro_Minoan
    Old_Uyghur Tangsa Toto Vithkuqi Kawi Nag_Mundari
"""


@functools.lru_cache(maxsize=2**16)
def script_of(code_point: int) -> int:
    """Looks a code point up in RE2's Unicode tables."""
    if not 0 <= code_point <= sys.maxunicode:
        return _INVALID
    patterns, numbers = _patterns()
    found = patterns.Match(chr(code_point).encode(errors="ignore"))
    return numbers[found[0]] if found else _UNKNOWN


@functools.cache
def _patterns() -> tuple[Any, list[int]]:
    import re2

    known = {number: x for number, x in enumerate(_SCRIPTS.split()) if x != "-"}
    patterns = re2.Set.FullMatchSet()
    for name in known.values():
        patterns.Add(rf"\p{{{name}}}")
    patterns.Compile()
    return patterns, list(known)
