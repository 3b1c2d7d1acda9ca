# Each target makes its own virtual environment, and installs zset into it from this checkout.
PYTHON ?= python3
PACKAGE ?= .
INSTALLER ?= $(@D)/bin/python -m pip
EXTRA :=
# Without their forced inlining, the kernels compile several times as fast.
QUICK_BUILD := -O1 -UCYTHON_INLINE
SOURCES := setup.py pyproject.toml $(shell find zset_ext python/zset -type f -not -name '*.pyc')

.PHONY: demo docs pictures test test-nogil sanitize bench sweep lint wheels clean
.PRECIOUS: .venv-%/ready

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

test: .venv-test/ready
	.venv-test/bin/pytest $(ARGS)

.venv-test/ready: EXTRA := test,test-frames,test-clients

# The tests on free-threaded Python, with the GIL kept off whatever is imported.
FREE_THREADED ?= python3.14t
test-nogil: .venv-nogil/ready
	PYTHON_GIL=0 .venv-nogil/bin/pytest $(ARGS)

.venv-nogil/ready: PYTHON := $(FREE_THREADED)
.venv-nogil/ready: export ZSET_CFLAGS := $(QUICK_BUILD)
.venv-nogil/ready: EXTRA := test

# The tests under AddressSanitizer and UBSan, with GCC on Linux. The tests look for leaks themselves.
sanitize: .venv-sanitize/ready
	LD_PRELOAD="$(foreach name,asan stdc++,$(shell gcc -print-file-name=lib$(name).so))" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=2 \
	PYTHONMALLOC=malloc .venv-sanitize/bin/pytest --capture=sys $(ARGS)

.venv-sanitize/ready: export CC := gcc
.venv-sanitize/ready: export ZSET_CFLAGS := $(QUICK_BUILD) -g1 -fno-omit-frame-pointer \
	-fsanitize=address,undefined -fno-sanitize-recover=all
.venv-sanitize/ready: EXTRA := test

# make bench ARGS="'nearest|within'" runs the rows that match; see ARGS=--help.
bench: .venv-bench/ready
	.venv-bench/bin/python benchmarks/run.py --save $(ARGS)

# Times each public call against the last release, and flags what got slower.
RELEASE ?= d62ab57
sweep: .venv-bench/ready .venv-$(RELEASE)/installed
	.venv-bench/bin/python benchmarks/sweep --release .venv-$(RELEASE)/bin/python $(ARGS)

.venv-%/installed:
	$(PYTHON) -m venv $(@D)
	git archive --prefix=source/ $* | tar -x -C $(@D)
	$(@D)/bin/python -m pip install --quiet "./$(@D)/source[redis,search]"
	touch $@

lint: export PATH := $(CURDIR)/.venv-lint/bin:$(PATH)
lint: .venv-lint/ready
	ruff check .
	ruff format --check .
	cython-lint $(filter %.pyx %.pxd %.pxi,$(SOURCES))
	mypy
	cd .venv-lint && stubtest zset._core zset._patterns zset._search zset._shapes

.venv-lint/ready: EXTRA := lint,docs

# The manual, as a site that opens from site/index.html. A broken link fails the build.
docs: export PATH := $(CURDIR)/.venv-lint/bin:$(PATH)
docs: .venv-lint/ready
	mkdocs build --strict

# Builds and tests a wheel for each Python and for AArch64. ARGS picks runs, as in ARGS="3.12 oldest".
wheels:
	.ci/wheels $(ARGS)

# Draws the tutorial's pictures again, by running its examples.
pictures: .venv-test/ready
	mkdir -p build/pictures
	sed 's/^```.*//' docs/tutorial.md > build/pictures/tutorial.txt
	cd build/pictures && ../../.venv-test/bin/python -m doctest tutorial.txt
	cp build/pictures/*.png docs

.venv-%/ready: $(SOURCES)
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv-$*
	VIRTUAL_ENV=$(@D) $(INSTALLER) install --quiet "$(PACKAGE)[$(or $(EXTRA),$*)]"
	touch $@

clean:
	rm -rf .venv-* build dist site python/*.egg-info
