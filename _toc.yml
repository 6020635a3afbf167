format: jb-book
root: book/index
parts:
  - caption: Re-weighting (viloss)
    chapters:
      - file: notebooks/viloss/method
  - caption: Hidden branches (branches)
    chapters:
      - file: notebooks/branches/losses
      - file: notebooks/branches/one_dimension
      - file: notebooks/branches/two_dimensions
      - file: notebooks/branches/optimum
  - caption: Finding the laws
    chapters: []  # notebooks/beyond/laws_*
  - caption: Your own data
    chapters: []  # notebooks/beyond/weights_*, book/manual/{weights,branches,analyze}
  - caption: Reference
    chapters:
      - file: notebooks/beyond/choices
      - file: book/items
      - file: book/manual/build
      - file: book/api
      - file: book/status
      - file: book/bibliography
