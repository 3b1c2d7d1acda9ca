# Each target makes its own virtual environment, and installs zset into it from this checkout.
PYTHON ?= python3
PACKAGE ?= .
SOURCES := setup.py pyproject.toml $(shell find zset_ext python/zset -type f -not -name '*.pyc')

.PHONY: demo test bench lint clean
.PRECIOUS: .venv-%/ready

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv-test/ready
	.venv-test/bin/pytest $(ARGS)

# make bench ARGS="'nearest|within'" runs the rows that match; see ARGS=--help.
bench: .venv-bench/ready
	.venv-bench/bin/python benchmarks/run.py $(or $(ARGS),--chart docs/ratios.png)

lint: export PATH := $(CURDIR)/.venv-lint/bin:$(PATH)
lint: .venv-lint/ready
	ruff check .
	ruff format --check .
	cython-lint $(filter %.pyx %.pxd %.pxi,$(SOURCES))
	mypy

.venv-%/ready: $(SOURCES)
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet "$(PACKAGE)[$*]"
	touch $@

clean:
	rm -rf .venv-* build dist python/*.egg-info
