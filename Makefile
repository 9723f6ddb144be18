PYTHON ?= python3
KAFKA_PORT ?= 9092
TEST_PROCESSES ?= 3
BIN := .venv/bin

# Packages are installed uncompiled, which is quicker. Without a cache, each start would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint faults kafka setup dev lock

demo: setup
	$(BIN)/barncast demo

test: dev
	$(BIN)/pytest --numprocesses $(TEST_PROCESSES) --dist loadfile

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-%: dev
	$(BIN)/python benchmarks/$*.py

bench-stream: .venv-peers/.dependencies

# Quix Streams pins versions of its own, so it stays out of barncast's environment.
.venv-peers/.dependencies: benchmarks/streams/peers.lock
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --no-compile --requirement $<
	touch $@

bench-fuzz: .venv/.fuzzer

# Not among the tools for development, since on most systems but Linux it has to be compiled with Clang.
.venv/.fuzzer: benchmarks/fuzz.lock .venv/.dependencies
	$(BIN)/pip install --quiet --no-compile --requirement $<
	touch $@

faults: bench-faults

kafka:
	@exec tools/kafka/broker.sh $(KAFKA_PORT) .kafka/data-$(KAFKA_PORT)

setup: .venv/.installed .venv/.kernels

dev: setup .venv/.dev-dependencies

# Apart from the rest, since torch is a download of several GB that the demo does not need.
.venv/.dev-dependencies: requirements-dev.lock .venv/.dependencies
	$(BIN)/pip install --quiet --no-compile --requirement $<
	touch $@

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

COMPILE := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

lock:
	$(COMPILE) --extra dev --output-file requirements-dev.lock pyproject.toml
	$(COMPILE) --constraint requirements-dev.lock --output-file requirements.lock pyproject.toml
	$(COMPILE) --output-file benchmarks/streams/peers.lock benchmarks/streams/peers.in
	echo atheris | $(COMPILE) --output-file benchmarks/fuzz.lock -
