PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= build/floors
FAST_TESTS := depthsuite/metrics tests/depthsuite tests/lightning_modules tests/callbacks tests/datamodules \
	tests/experiments/training/test_resolver.py \
	tests/test_format1.py::test_a_stopped_run_resumes_towards_the_same_weights \
	tests/experiments/reports/test_command.py tests/experiments/reports/test_dashboards.py \
	tests/experiments/commands/test_adapt_score_export.py::test_onnx_completion_equals_pytorch \
	tests/experiments/commands/test_adapt_score_export.py::test_onnx_layers_equal_pytorch

.PHONY: demo test lint gpu floors

demo: .venv/installed
	$(BIN)/depthsuite demo

test: .venv/installed
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The tests that need a GPU, and then its benchmarks, which run even if a test has failed.
gpu: .venv/installed
	@$(BIN)/python -c "import sys, torch; sys.exit(0 if torch.cuda.is_available() else 'PyTorch finds no GPU here.')"
	$(BIN)/pytest -m gpu tests/gpu; tests=$$?; $(BIN)/python -m benchmarks --only gpu && exit $$tests

# The fast tests, with each dependency at the lowest version that setup.cfg allows.
# Most of test_format1 is left out: its stored results need the photos exactly as OpenCV 5.1 renders them.
# StarryGazer's resume does not, and it checks timm's Muon.
floors:
	$(PYTHON) -m venv $(FLOORS)
	$(FLOORS)/bin/pip install --quiet uv hypothesis pytest pytest-timeout tensorboard
	$(FLOORS)/bin/uv pip install --python $(FLOORS) --upgrade --resolution lowest-direct --editable ".[onnx,colmap]"
	$(FLOORS)/bin/pytest $(FAST_TESTS) -k "not ranks and not (test_format1 and seegroup)"

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
