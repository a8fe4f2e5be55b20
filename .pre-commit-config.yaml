# The tools are those of the extra `dev`, so activate that environment first.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        entry: ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(lpq|plugins)/.*\.py$
        pass_filenames: false
