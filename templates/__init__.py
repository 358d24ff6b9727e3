"""The Jinja templates. They lay out text; `opwright.codegen` makes the decisions."""
