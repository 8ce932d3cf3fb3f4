version: "2"
linters:
  # The linters that analyse every dependency would take longer here than on the product.
  default: none
  enable: [errcheck, gocritic, ineffassign, misspell, revive, unconvert, unused]
  exclusions:
    rules:
      # Dot imports are how avo is meant to be written: they make the code read as assembly.
      - linters: [revive]
        text: dot-imports
formatters:
  enable: [gofmt]
