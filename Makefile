PYTHON ?= python$(shell cat .python-version)
CORES ?= 2
PIP = .venv/bin/pip install --quiet --disable-pip-version-check --constraint envs/pins.txt

.PHONY: demo test

demo: .venv/demo.installed
	.venv/bin/snakemake --cores $(CORES)

test: .venv/test.installed
	.venv/bin/pytest --numprocesses $(CORES)

.venv/demo.installed: pyproject.toml envs/pins.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(PIP) --editable '.[sample]'
	touch $@

# encodec is only a reference for tests. It asks for torchaudio, which it needs for nothing but reading files.
.venv/test.installed: .venv/demo.installed
	$(PIP) --editable '.[sample,lyra,dev]'
	$(PIP) --no-deps encodec
	touch $@
