PYTHON ?= python3
BIN := .venv/bin
OUT ?= runs/quickstart-$(shell date +%Y%m%d-%H%M%S)
OUT := $(OUT)

.PHONY: quickstart test lint bench

quickstart: .venv/installed
	$(BIN)/python train.py stage=option_discovery env.rooms=2 env.room_size=10 out="$(OUT)/options"
	$(BIN)/python train.py stage=goal_transfer env.rooms=6 env.room_size=25 pretrained="$(OUT)/options" out="$(OUT)/transfer"
	@$(BIN)/dsr-report "$(OUT)"

test: .venv/installed
	$(BIN)/pytest -q -n 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/speed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
