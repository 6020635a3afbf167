format: jb-book
root: book/index
parts:
  - caption: Verdicts
    chapters:
      - file: notebooks/beyond/scorecard
      - file: notebooks/beyond/choices
      - file: notebooks/beyond/errata
  - caption: Re-weighting (viloss)
    chapters:
      - file: notebooks/viloss/method
      - file: notebooks/viloss/protocol
      - file: notebooks/viloss/synthetic
      - file: notebooks/viloss/regression
      - file: notebooks/viloss/classification
      - file: notebooks/viloss/controls
  - caption: Hidden branches (branches)
    chapters:
      - file: notebooks/branches/losses
      - file: notebooks/branches/one_dimension
      - file: notebooks/branches/two_dimensions
      - file: notebooks/branches/optimum
  - caption: Finding the laws
    chapters:
      - file: notebooks/beyond/laws_peeling
      - file: notebooks/beyond/laws_mending
      - file: notebooks/beyond/laws_compared
      - file: notebooks/beyond/laws_penguins
      - file: notebooks/beyond/laws_missing
  - caption: Your own data
    chapters:
      - file: notebooks/beyond/weights_compared
      - file: book/manual/weights
      - file: book/manual/branches
      - file: book/manual/analyze
  - caption: Reference
    chapters:
      - file: book/items
      - file: book/data
      - file: book/manual/build
      - file: book/api
      - file: notebooks/beyond/speed
      - file: book/status
      - file: book/bibliography
