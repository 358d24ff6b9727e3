# The hooks run the opwright of the active environment, which pyproject.toml pins.
repos:
  - repo: local
    hooks:
      - id: opwright-generate
        name: the wrappers are up to date
        entry: opwright generate --check
        language: system
        pass_filenames: false
      - id: opwright-check
        name: definitions, kernels and examples agree
        entry: opwright check
        language: system
        pass_filenames: false
