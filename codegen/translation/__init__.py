"""The reference in other languages: its messages, and their gettext catalogs."""
