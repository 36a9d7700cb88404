# Every target sets up what it needs in .venv. MicroPython is fetched on first use.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints constraints.txt
PORTS := rp2 esp32

.PHONY: demo test soak manual docs lint check-wheel bench constraints

demo: .venv/base
	$(BIN)/sensewalk demo demo
	$(BIN)/sensewalk example demo-town/files --walkers 8 --study demo-town
	$(BIN)/sensewalk report --study demo-town
	$(BIN)/sensewalk analyze arousal demo-town --quick
	@printf '%s\n' '' 'All of this is synthetic. Open these pages in a browser:' \
		'  demo/report.html                  one walk, labelled by a simulated wearable' \
		'  demo-town/reports/sessions.html   the explorer: eight walks, with their signals and map' \
		'  demo-town/reports/arousal.html    the answer: where in the town the walkers were aroused' \
		'To open the field console on simulated kits, run:' \
		'  $(BIN)/sensewalk serve demo-town --simulated'

test: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal

soak: .venv/dev
	$(BIN)/pytest --quiet -m soak

manual: .venv/dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal -m slow

# The manual and the Python reference as a site, which opens at build/site/index.html. A warning is a failure.
docs: .venv/dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site . build/site
	echo '<meta http-equiv="refresh" content="0; url=README.html">' > build/site/index.html

lint: .venv/dev $(PORTS:%=.venv/stubs-%)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ruff check --preview --select PLW1514 host
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32 --package sensewalk
	for port in $(PORTS); do \
		MYPYPATH=.venv/stubs-$$port $(BIN)/mypy --config-file mypy-wearable.ini \
			--custom-typeshed-dir .venv/stubs-$$port --cache-dir .mypy_cache/$$port || exit 1; \
	done
	$(BIN)/lint-imports

# From a wheel and from a git URL, with no extras, outside the checkout.
check-wheel: .venv/base
	$(BIN)/uv build --quiet --wheel --clear
	for source in $(CURDIR)/dist/*.whl git+file://$(CURDIR); do \
		work=$$(mktemp -d) && $(BIN)/uv venv --quiet --python $(BIN)/python $$work/env && \
		$(BIN)/uv pip install --quiet --python $$work/env --compile-bytecode --constraints constraints.txt $$source && \
		(cd $$work && env/bin/sensewalk demo) && rm -r $$work || exit 1; \
	done

bench: .venv/bench
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/run_all.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group dev --output-file constraints.txt pyproject.toml

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable ".[backpack,geo]"
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable ".[all]" --group dev
	touch $@

.venv/bench: .venv/dev
	$(INSTALL) --group bench
	touch $@

# The ports' stubs collide, so each has a folder of its own.
.venv/stubs-%: | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $@ "micropython-$*-stubs==1.29.*"
