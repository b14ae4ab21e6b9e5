PYTHON ?= python3
CARGO_TARGET_DIR ?= target
PROFILE ?= release
# Many tests wait for a timeout, so there are more workers than two cores would suggest.
WORKERS ?= 3
BIN := .venv/bin
CORE := python/ansible_collections/muster/cluster/core

.PHONY: bench build check-dist demo dist format lint pytest quick test test-all test-node .venv

build:
	cargo build
	@install -CD $(CARGO_TARGET_DIR)/debug/libmuster.so $(CORE)/_core.abi3.so

demo: build .venv
	@$(BIN)/python -m lab.demo

quick: lint build
	cargo test
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile @tests/quick.txt

test: lint build
	cargo test
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile --without-slow

test-all: lint build
	cargo test
	$(BIN)/pytest --numprocesses=$(WORKERS) --dist=loadfile

test-node: build .venv
	$(BIN)/python -m lab.guest $(BIN)/pytest --exitfirst --verbose --durations=0 tests/node

# make pytest T='tests/transport -k become'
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

bench: .venv
	cargo build --release
	@install -CD $(CARGO_TARGET_DIR)/release/libmuster.so $(CORE)/_core.abi3.so
	@$(BIN)/python -m benches $(B)

dist: .venv
	$(BIN)/python -m release.dist --profile=$(PROFILE)

check-dist: build dist
	$(BIN)/pytest tests/packaging

.venv:
	@tools=$$($(PYTHON) -m lab.cache dev) && ln -sfn "$$tools" $@
