"""Languages, by the codes that the command line takes."""

from __future__ import annotations

from dataclasses import dataclass

from babel import Locale, UnknownLocaleError


@dataclass(frozen=True)
class Language:
    """A language that Babel knows."""

    code: str  # pt-BR, as on the web
    name: str  # in the language itself
    direction: str  # ltr or rtl

    @property
    def locale(self) -> str:
        """The code as gettext spells it: pt_BR."""
        return self.code.replace("-", "_")

    @property
    def is_english(self) -> bool:
        """Whether this is the language of the definitions, which needs no catalog."""
        return self.code == "en"


def language_of(code: str) -> Language:
    """Raises `ValueError` if there is no such language."""
    try:
        locale = Locale.parse(code.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        message = f"{code!r} is not a language's code, such as es, he or pt-BR"
        raise ValueError(message) from None
    name = locale.display_name or code
    return Language(
        str(locale).replace("_", "-"), name[0].upper() + name[1:], locale.text_direction
    )
