PYTHON ?= python3
VENV ?= .venv

# torch's usual wheel is for CUDA 13, which needs driver 580. An older driver gets CUDA 12's.
DRIVER := $(shell nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | grep -om1 '^[0-9][0-9]*')
TESTED_TORCH := torch==2.13.0
TORCH_FOR_CUDA_12 := torch==2.10.0
TORCH_FOR_DRIVER = $(shell [ "$(or $(DRIVER),580)" -lt 580 ] && echo $(TORCH_FOR_CUDA_12) || echo $(TESTED_TORCH))
# With no driver, and no TORCH named, torch's far smaller CPU build is taken from here.
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
PACKAGE := --editable ".[dev]"

INSTALLED := $(VENV)/installed
# CuPy has a package for each major version of CUDA, and two of them cannot share an environment.
CUDA_MAJOR = $$($(VENV)/bin/python -c 'from cuda.bindings import nvrtc; print(nvrtc.nvrtcVersion()[1])')
OLDEST_CUPY := $(VENV)/cupy-14.0
OLDEST_LLVM := $(VENV)/llvmlite-0.44

IN_PARALLEL := -n auto --maxprocesses 4 --dist worksteal

.PHONY: lab install test test-all test-fake-gpu test-oldest-cupy test-oldest-llvm test-colab lint check-arm editor check-editor notebooks record-forms record-matrices record-textures record-times benchmarks

lab: install
	$(VENV)/bin/workbench lab $(LAB_OPTIONS)

install: $(INSTALLED) $(VENV)/has-cupy

test: install
	$(VENV)/bin/python -m pytest $(IN_PARALLEL) -m "not slow"

test-all: test test-fake-gpu test-oldest-cupy test-oldest-llvm
	$(VENV)/bin/python -m pytest $(IN_PARALLEL) -m slow

test-fake-gpu: install
	$(VENV)/bin/python -m pytest $(IN_PARALLEL) --fake-gpu

# wb.from_cupy uses private names of CuPy, so it is also tested on the version that Colab has.
test-oldest-cupy: $(INSTALLED)
	test -d $(OLDEST_CUPY)/cupy || \
		$(VENV)/bin/python -m pip install --no-deps --target $(OLDEST_CUPY) "cupy-cuda$(CUDA_MAJOR)x==14.0.*"
	PYTHONPATH=$(OLDEST_CUPY) $(VENV)/bin/python -m pytest tests/frontends/cupy/test_from_cupy.py

# Colab's llvmlite has LLVM 15, which reads an older dialect of IR.
test-oldest-llvm: $(INSTALLED)
	test -d $(OLDEST_LLVM)/llvmlite || \
		$(VENV)/bin/python -m pip install --no-deps --target $(OLDEST_LLVM) "llvmlite==0.44.*"
	PYTHONPATH=$(OLDEST_LLVM) $(VENV)/bin/python -m pytest $(IN_PARALLEL) -m "not slow" tests/backends/native tests/optim/test_addresses.py

lint: $(INSTALLED)
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

check-arm: $(INSTALLED)
	$(VENV)/bin/python -m pip install --quiet uv
	tools/check-arm $(abspath $(VENV))/bin/uv $(TORCH_FOR_CUDA_12) $(TESTED_TORCH)

# Only these two need Node.js.
editor:
	rm -rf editor/lib workbench/labextensions
	cd editor && npm ci --no-audit --no-fund && npm run build

check-editor:
	tools/check-editor

notebooks: $(INSTALLED)
	$(VENV)/bin/python notebooks/sources/build.py

# Needs a GPU.
record-forms: install
	cd tests && $(abspath $(VENV))/bin/python -m support.recorded_forms

# Needs an H100 and Nsight Compute.
record-matrices: install
	cd tests && for name in matrix_forms tensor_cores counted_tiles; do \
		$(abspath $(VENV))/bin/python -m support.$$name || exit; done

# Needs an H100 and nvcc.
record-textures: install
	cd tests && $(abspath $(VENV))/bin/python -m support.texture_sweep

# Needs an H100, with nothing else running on it.
record-times: install
	$(VENV)/bin/python -m benchmarks.timed_kernels

# Needs micromamba.
test-colab: $(INSTALLED)
	$(VENV)/bin/python -m hatchling build --target wheel --directory $(VENV)/colab
	tests/colab/run cpu $(VENV)/colab
	tests/colab/run gpu $(VENV)/colab

benchmarks: install
	$(VENV)/bin/python -m pip install numba
	[ -z "$(DRIVER)" ] || $(VENV)/bin/python -m pip install ninja
	PATH="$(abspath $(VENV))/bin:$$PATH" $(VENV)/bin/python -m benchmarks

$(VENV)/has-cupy: $(INSTALLED)
	$(VENV)/bin/python -c 'import importlib.util as util, sys; sys.exit(not util.find_spec("cupy"))' || \
		$(VENV)/bin/python -m pip install "cupy-cuda$(CUDA_MAJOR)x==14.*"
	touch $@

$(INSTALLED): pyproject.toml
	@$(PYTHON) workbench/core/systems.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; }
	@test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV) || \
		{ echo "Python's venv module is missing. On Debian or Ubuntu: sudo apt install python3-venv"; exit 1; }
ifeq ($(DRIVER)$(TORCH),)
	$(VENV)/bin/python tools/install_cpu_torch.py $(TESTED_TORCH) $(CPU_TORCH_INDEX)
endif
	$(VENV)/bin/python -m pip install "$(or $(TORCH),$(TORCH_FOR_DRIVER))" $(PACKAGE)
	touch $@
