PYTHON ?= python3
KAFKA_PORT ?= 9092
BIN := .venv/bin

.PHONY: demo test lint faults kafka setup lock

demo: setup
	$(BIN)/barncast demo

test: setup
	$(BIN)/pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-%: setup
	$(BIN)/python benchmarks/$*.py

bench-forecast: .venv-chronos/.dependencies

# Chronos-2 needs torch, so it gets an environment of its own.
.venv-chronos/.dependencies: benchmarks/chronos.lock
	$(PYTHON) -m venv .venv-chronos
	.venv-chronos/bin/pip install --quiet --no-compile --requirement $<
	touch $@

bench-stream: .venv-peers/.dependencies

# Quix Streams pins versions of its own, so it stays out of barncast's environment.
.venv-peers/.dependencies: benchmarks/streams/peers.lock
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --no-compile --requirement $<
	touch $@

faults: bench-faults

kafka:
	@exec tools/kafka/broker.sh $(KAFKA_PORT) .kafka/data-$(KAFKA_PORT)

setup: .venv/.installed .venv/.kernels

.venv/.dependencies: requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --requirement requirements.lock
	touch $@

# An editable install holds a copy of the schemas, so it is redone when they change.
.venv/.installed: .venv/.dependencies pyproject.toml $(shell find schemas -name '*.avsc')
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# numba's cache misses a change to a constant or function that a kernel imports from another file.
.venv/.kernels: .venv/.dependencies $(shell find libs -name '*.py')
	find libs -name '*.nb[ci]' -delete
	touch $@

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--output-file benchmarks/chronos.lock benchmarks/chronos.in
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--output-file benchmarks/streams/peers.lock benchmarks/streams/peers.in
