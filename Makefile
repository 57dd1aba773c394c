PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test speed

demo: .venv/.runtime
	$(BIN)/mars-perception demo --out out/demo

test: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

speed: .venv/.runtime
	$(BIN)/python -m benchmarks speed growth pipeline map interfaces

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: setup.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.development: setup.py test/support/build_messages.py | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[gpu,train,test,tensorrt-rtx,ros-wheels]'
	$(BIN)/python test/support/build_messages.py
	touch $@ .venv/.runtime
