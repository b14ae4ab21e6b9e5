PYTHON ?= python3
CARGO_TARGET_DIR ?= target
BIN := .venv/bin
CORE := python/ansible_collections/muster/cluster/core

.PHONY: build format lint pytest test .venv

build:
	cargo build
	@install -CD $(CARGO_TARGET_DIR)/debug/libmuster.so $(CORE)/_core.abi3.so

test: lint build
	cargo test
	$(BIN)/pytest

# make pytest T='tests/test_transport.py -k become'
pytest: build .venv
	$(BIN)/pytest $(T)

lint: .venv
	cargo fmt --check
	cargo clippy --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv
	cargo fmt
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

.venv:
	@tools=$$($(PYTHON) -m lab.cache dev) && ln -sfn "$$tools" $@
