"""Zellij compiles its plugins in each new HOME, which takes seconds. Once is enough."""

_compiled = {}


def keep_plugins(home):
    """Call once Zellij has ended."""
    for file in home.glob(".cache/zellij/*/[0-9]*"):
        if file.is_file():
            _compiled[file.relative_to(home)] = file.read_bytes()


def give_plugins(home):
    for name, content in _compiled.items():
        if not (file := home / name).exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
