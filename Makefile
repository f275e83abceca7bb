# Short names for `uv run tasks.py TASK`. Where uv is not installed, it is fetched with pip into .uv.
PYTHON ?= python3
LOCAL_UV := .uv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)/uv
UV := $(if $(shell command -v uv),uv,$(LOCAL_UV))
TASKS := run test test-stateful test-postgresql test-install test-api test-readers lint messages

.PHONY: $(TASKS)

$(TASKS): $(filter $(LOCAL_UV),$(UV))
	$(UV) run tasks.py $@ $(OPTIONS)

$(LOCAL_UV):
	$(PYTHON) -m venv .uv
	$(dir $@)python -m pip install --quiet uv
