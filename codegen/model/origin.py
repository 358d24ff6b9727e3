"""Where a definition was written, whatever the format of its source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

from opwright.codegen.findings import Finding, Location, Rule


class Origin(ABC):
    """The place of a definition or of a part of one, as its front end knows it."""

    @property
    @abstractmethod
    def location(self) -> Location:
        """Where it starts."""

    @property
    def file(self) -> str:
        return self.location.file

    @property
    def last_line(self) -> int:
        """Where the whole definition ends; 0 if it has no text to show."""
        return 0

    @property
    def is_damaged(self) -> bool:
        """Whether part of this failed to parse, so that validating it would mislead."""
        return False

    @property
    def literal(self) -> str:
        """The text of a field that holds one number; empty if there is no text."""
        return ""

    def field(self, name: str, index: int = 0) -> Origin:
        """The origin of a part, named as in an OpDef; `index` picks a repeated one."""
        return self

    def finding(self, rule: Rule, text: str, warning: bool = False) -> Finding:
        """A finding at this place."""
        return Finding(self.location, rule, text, warning)


@dataclass(frozen=True)
class SimpleOrigin(Origin):
    """An origin whose parts have no places of their own."""

    start: Location
    end_line: int = 0

    @property
    def location(self) -> Location:
        return self.start

    @property
    def last_line(self) -> int:
        return self.end_line
