PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: all generate schema test test-slow lint docs bench

all: schema generate

generate: $(VENV)/.dev  ## wrappers and reference, from opdefs/ into generated/
	$(BIN)/opwright generate
	cd examples/transformer_ops && $(abspath $(BIN))/opwright generate
	cd examples/sequence_ops && $(abspath $(BIN))/opwright generate

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: $(VENV)/.peers  ## beside TensorFlow, PyTorch and JAX, and installs outside the checkout
	$(BIN)/pytest -q -n auto -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
	$(BIN)/opwright generate --check

docs: $(VENV)/.dev
	$(BIN)/opwright docs --out site --lang en --lang he --lang es --lang fa

bench: $(VENV)/.bench  ## every row, or some: make bench ROWS="ResNet50 Softmax"
	$(BIN)/python -m benchmarks $(ROWS)

# This grpcio-tools holds protoc 6.31.1. A newer one writes code that the oldest protobuf
# we allow refuses to load, so it gets an environment of its own.
schema: $(VENV)/protoc
	$(VENV)/protoc/bin/python -m grpc_tools.protoc -Iopwright/opdefs=opdefs \
		--python_out=. --pyi_out=. opdefs/schema/*.proto

$(VENV)/protoc: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet grpcio-tools==1.74.0 || { rm -r $@; false; }

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.peers: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --editable ".[dev,peers]"
	$(BIN)/python -m pip install --quiet --no-deps tf_keras==2.22.0  # it asks for TensorFlow's GPU build
	touch $@

$(VENV)/.bench: $(VENV)/.peers
	$(BIN)/python -m pip install --quiet --editable ".[dev,peers,bench]"
	$(BIN)/python -m pip install --quiet --no-deps openvino  # without its telemetry package
	touch $@
