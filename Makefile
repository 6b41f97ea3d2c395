PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
QUICK = not slow and not servers and not browser

.PHONY: run test test-rest check

# Start the service. Pass further options as in: make run ARGS="--port 9000"
run: $(VENV)/.requirements
	@exec $(BIN)/ppvcast serve --demo $(ARGS)

# The quick suite, which needs no server and no browser.
test: $(VENV)/.requirements-dev
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 -m "$(QUICK)" $(ARGS)

# All other tests. They need the programs that .ci/run installs, such as PostgreSQL and Chromium.
test-rest: $(VENV)/.requirements-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal -m "not ($(QUICK))" $(ARGS)

check: $(VENV)/.requirements-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.%: %.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into $(VENV)..."
	@$(BIN)/pip install --quiet --disable-pip-version-check --requirement $< --editable .
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("ppvcast needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
