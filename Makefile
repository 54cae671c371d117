PYTHON ?= python3
BIN := .venv/bin
# As pip does for a wheel. Isolated workers cannot write bytecode themselves.
COMPILE := $(BIN)/python -m compileall -q -j 0
SOURCE := base world/leakset_world guard explorer
# For what only the tests need. It takes seconds where pip takes minutes.
INSTALL := $(BIN)/uv pip install --quiet --system-certs --link-mode copy --python
NPM := npm install --silent --no-audit --no-fund --ignore-scripts --prefix
# One worker more than there are cores, since tests also wait.
WORKERS ?= $$(($$(getconf _NPROCESSORS_ONLN) + 1))
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadgroup

.PHONY: sweep test test-all snapshots servers lint results

sweep: .venv/product
	$(BIN)/leakset sweep
	$(BIN)/leakset compare

# tests/tiers.toml says which tests are quick.
test: .venv/test
	$(PYTEST) --tier quick

# The installs mostly wait for the network, so they run side by side.
test-all: test
	$(MAKE) -j .venv/dev servers
	$(PYTEST) --tier slow --durations 25

snapshots: .venv/test
	REWRITE_SNAPSHOTS=1 $(BIN)/pytest tests/test_snapshots.py

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

results: .venv/product
	$(BIN)/leakset sweep
	$(BIN)/leakset record --out results

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "leakset needs Python 3.11+")'
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(COMPILE) $(SOURCE)
	touch $@

# Each is named for the extra that it installs. Much of a library is its own tests, which nothing imports,
# and one may ship a file that is not for this Python.
.venv/test .venv/lint .venv/dev: pyproject.toml | $(BIN)/uv
	$(INSTALL) .venv --editable '.[$(@F)]'
	$(COMPILE) -q -x /tests/ .venv/lib || true
	$(COMPILE) $(SOURCE)
	touch $@ .venv/product

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet 'uv==0.13.*'

# Real servers and frameworks, for the tests, the examples and the benchmarks. Commands go in .servers/bin.
servers: .servers/python .servers/sqlite .servers/frameworks $(if $(shell command -v npm),.servers/node .servers/saas .servers/clients .servers/everything .servers/browser)

.servers/python: | $(BIN)/uv
	$(PYTHON) -m venv --without-pip $@.env
	$(INSTALL) $@.env --compile-bytecode mcp-server-git==2026.10.19 mcp-server-fetch==2026.10.24
	mkdir -p .servers/bin && ln -sf ../python.env/bin/mcp-server-git ../python.env/bin/mcp-server-fetch .servers/bin
	touch $@

# This one does not run under mcp 2.
.servers/sqlite: | $(BIN)/uv
	$(PYTHON) -m venv --without-pip $@.env
	$(INSTALL) $@.env --compile-bytecode mcp-server-sqlite==2025.4.25 'mcp<2'
	mkdir -p .servers/bin && ln -sf ../sqlite.env/bin/mcp-server-sqlite .servers/bin
	touch $@

# A project's own environment: it has the frameworks, and not leakset.
.servers/frameworks: | $(BIN)/uv
	$(PYTHON) -m venv --without-pip $@.env
	$(INSTALL) $@.env --compile-bytecode langchain==1.7.1 langgraph==1.3.6 openai-agents==0.28.0 \
		pydantic-ai-slim==2.85.0 fastmcp==4.2.10 deepagents==0.7.32
	touch $@

.servers/node:
	$(NPM) $@.env @modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-memory@2026.8.31
	mkdir -p .servers/bin && cd .servers/bin && ln -sf ../node.env/node_modules/.bin/mcp-server-* .
	touch $@

.servers/everything:
	$(NPM) $@.env @modelcontextprotocol/server-everything@2026.8.31
	touch $@

.servers/browser:
	$(NPM) $@.env @playwright/mcp@0.0.88
	touch $@

.servers/saas:
	$(NPM) $@.env @modelcontextprotocol/server-github@2025.4.8 @modelcontextprotocol/server-slack@2025.4.25 \
		@modelcontextprotocol/server-brave-search@0.6.2 @notionhq/notion-mcp-server@2.5.2
	touch $@

.servers/clients:
	$(NPM) $@.env @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
	touch $@
