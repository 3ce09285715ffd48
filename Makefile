PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo paper test test-slow test-kicad lint api netlists ngspice pins

demo: ngspice
	$(BIN)/python analysis/figure6.py out/demo
	$(BIN)/hopwire build circuits/figure6.toml -o out/demo/figure6.cir
	$(BIN)/hopwire campaign circuits/figure6.toml -o out/demo/campaign
	$(BIN)/hopwire report out/demo/campaign > /dev/null
	@echo "The deck, the plots and the report are in out/demo."

test: ngspice
	$(BIN)/python tests/compile_solvers.py
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow and not kicad"

test-slow: ngspice
	$(BIN)/pytest -q -n auto --dist worksteal -m "slow and not kicad"

# It needs KiCad 9, which .ci/install-kicad installs on Debian.
test-kicad: ngspice
	$(BIN)/pytest -q -n auto --dist loadfile -m kicad

# With one worker it takes about two hours and 7 GB of memory. It resumes if it is stopped.
paper: ngspice
	$(BIN)/python analysis/figure6.py out/paper
	for script in tables start_noise stuck opens allocation beyond boards inputs classics piuri digits; do \
		$(BIN)/python analysis/$$script.py out/paper || exit; \
	done

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The API reference. A test fails when it is out of date.
api: .venv/installed
	$(BIN)/python docs/generate_api.py > docs/api.md

# The decks of the small examples. A test fails when one is out of date.
netlists: .venv/installed
	for deck in netlists/*.cir; do \
		$(BIN)/hopwire build circuits/$$(basename $$deck .cir).toml -o $$deck || exit; \
	done

ngspice: .venv/installed
	$(BIN)/hopwire doctor --install

pins: .venv/installed
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hopwire needs Python 3.11 or later; name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
