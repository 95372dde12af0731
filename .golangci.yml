version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
  settings:
    exhaustive:
      # A switch must list every RuleType and every FrontEnd, so that a new one cannot
      # be overlooked. RE2 has no negation: this matches type names with any other ending.
      ignore-enum-types: '([^ed]|[^p]e|[^y]pe|[^T]ype|[^e]Type|[^l]eType|[^u]leType|[^n]d|[^E]nd)$'
      default-signifies-exhaustive: false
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
