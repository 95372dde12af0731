version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      # Close, Flush, os.Remove and printing need no check of their error.
      - std-error-handling
    rules:
      # A test helper may take a parameter that its callers do not vary yet.
      - path: _test\.go
        linters: [unparam]
        text: always receives
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
