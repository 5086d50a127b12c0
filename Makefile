PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PYTEST := -m pytest -n 2 --dist worksteal
CXX_SOURCES = $(shell find gru_codegen/simulator gru_codegen/device generated benchmarks tests -name '*.h' -o -name '*.cpp' -o -name '*.asc' | grep -v released/fixtures)

.PHONY: demo test test-npu lint samples

demo: $(VENV)/installed
	$(BIN)/python -m gru_codegen emit --hidden 256 --dtype fp16
	$(BIN)/python -m gru_codegen build --hidden 256 --dtype fp16 --target sim
	$(BIN)/python -m gru_codegen verify --hidden 256 --dtype fp16

# The second run is the device tests, on the real torch_npu over our stand-in for CANN. The two share a new cache.
test: lint
	export GRU_CODEGEN_CACHE_DIR=$$(mktemp -d) && trap 'rm -rf "$$GRU_CODEGEN_CACHE_DIR"' EXIT && \
	$(BIN)/python $(PYTEST) && $(BIN)/python -m tests.standin $(PYTEST) -m npu

test-npu: $(VENV)/installed
	$(BIN)/python -m tests.standin $(PYTEST) -m npu

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

samples: $(VENV)/installed
	$(BIN)/python -m tests.samples

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
