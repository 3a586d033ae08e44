PYTHON ?= python3
BIN := .venv/bin
SUPPORTED := import sys; assert (3, 11) <= sys.version_info[:2] <= (3, 13)
OUT ?= runs/quickstart-$(shell date +%Y%m%d-%H%M%S)
OUT := $(OUT)
TRAIN := $(BIN)/python train.py
N6S25 := stage=goal_transfer env.rooms=6 env.room_size=25 eval_episodes=100

.PHONY: quickstart quickstart-ds-vic quickstart-subgoals test test-quick lint bench

# One method on each core.
quickstart: .venv/installed
	@$(MAKE) --no-print-directory -j2 OUT="$(OUT)" quickstart-ds-vic quickstart-subgoals
	@$(BIN)/dsr-report "$(OUT)" --label bonus=subgoals "Events and places" --label bonus=decision_states DS-VIC

quickstart-ds-vic:
	$(TRAIN) stage=option_discovery env.rooms=2 env.room_size=10 out="$(OUT)/options"
	$(TRAIN) $(N6S25) pretrained="$(OUT)/options" steps=600000 out="$(OUT)/transfer"

quickstart-subgoals:
	$(TRAIN) $(N6S25) bonus=subgoals pretrained=auto steps=560000 out="$(OUT)/subgoals" trainer.enable_progress_bar=false

test: .venv/installed
	$(BIN)/pytest -q -n 2

test-quick: .venv/installed
	$(BIN)/pytest -q -n 2 -m "not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python benchmarks/speed

# A .venv of another Python, or one that was left half made, is made anew.
.venv/installed: pyproject.toml constraints.txt
	@$(BIN)/python -c '$(SUPPORTED); import pip' 2>/dev/null || { \
		$(PYTHON) -c '$(SUPPORTED)' 2>/dev/null || { \
			echo "dsr needs Python 3.11 to 3.13, and $(PYTHON) is: $$($(PYTHON) --version 2>&1)." >&2; \
			echo "Name another, as in: make PYTHON=python3.12" >&2; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
