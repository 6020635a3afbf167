name: CI

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      # The CPU build of torch, in place of 3 GB of CUDA.
      UV_TORCH_BACKEND: cpu
      # Gives each chapter its Binder and source buttons.
      LOSSBOOK_REPOSITORY: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Keep the data files between runs
        uses: actions/cache@v5
        with:
          path: ~/.cache/lossbook
          key: data-${{ hashFiles('src/lossbook/data/files.toml') }}-${{ github.event_name == 'pull_request' }}
          restore-keys: data-
      - name: Install uv and actionlint
        run: |
          pipx install uv
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - name: Lint and test
        run: .ci/run lint workflows tests wheel
      - name: Build at toy size
        if: github.event_name == 'pull_request'
        run: .ci/run smoke browser
      - name: Retrain everything, and compare with the recorded run
        if: github.event_name != 'pull_request'
        run: .ci/run book browser
        env:
          OPTIONS: --strict
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/ci/html
      - name: Check the links to other sites
        if: github.event_name == 'schedule'
        run: .ci/run links

  publish:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
