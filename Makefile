PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: install tools demo test lint docs wheel bench soak soak-branches lock

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	test -x .venv/bin/uv || .venv/bin/python -m pip install -q uv==0.14.0
	.venv/bin/uv pip install -q --python .venv --compile-bytecode -r requirements.lock -e .
	touch $@

tools: install
	scripts/install-tools

demo: install
	scripts/install-tools aider
	scripts/offline cockpit demo

test: tools
	scripts/offline pytest -n 3 --dist loadgroup $(ARGS)

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: install
	.venv/bin/python -m scripts.references

wheel: install
	scripts/check-wheel

bench: tools
	scripts/install-tools peer
	scripts/offline python -m scripts.bench $(ARGS)

soak: install
	scripts/offline python -m scripts.soak $(ARGS)

soak-branches: install
	scripts/offline python -m scripts.soak_branches $(ARGS)

lock: install
	.venv/bin/uv pip compile -q pyproject.toml --group dev --universal --python-version 3.11 \
		--no-annotate --no-header -o requirements.lock
