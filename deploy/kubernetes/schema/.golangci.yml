version: "2"
linters:
  # The linters that analyse every dependency would take longer here than on the product.
  default: none
  enable: [errcheck, gocritic, ineffassign, misspell, revive, unconvert, unused]
formatters:
  enable: [gofmt]
