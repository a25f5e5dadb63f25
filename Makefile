BIN := .venv/bin
# uv finds or downloads the Python that .python-version names. Without one, a copy goes in .uv.
UV := $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: run test lint gpu-check setup

# uv installs no bytecode. Unless Python may write it, every start takes twice as long.
unexport PYTHONDONTWRITEBYTECODE

run: setup
	$(BIN)/tweetspan app

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make gpu-check [PYTHON=python] [SECTIONS="speed tests full memory"] [DEVICE=cpu]
gpu-check: $(if $(PYTHON),,setup)
	$(or $(PYTHON),$(BIN)/python) benchmarks/gpu.py --device $(or $(DEVICE),cuda) $(SECTIONS)

setup: .venv/installed

.venv/installed: .python-version pyproject.toml requirements.txt | $(UV)
	@"$(UV)" venv --quiet --clear .venv || { echo "Install Python $$(cat .python-version), then run make again."; exit 1; }
	"$(UV)" pip install --python .venv --only-binary :all: --no-binary tweetspan -r requirements.txt -e .
	@touch $@

# From outside the checkout, where pyenv does not insist on .python-version.
$(UV):
	@(cd / && python3 -m venv "$(CURDIR)/.uv" && "$(CURDIR)/.uv/bin/pip" install --quiet uv) || { echo "Install uv (https://docs.astral.sh/uv/), then run make again."; exit 1; }
