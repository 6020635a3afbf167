format: jb-book
root: book/index
parts:
  - caption: Weights for rows (VILoss)
    chapters:
      - file: notebooks/viloss/method
        title: The method
      - file: notebooks/viloss/build_it
        title: Build it yourself
      - file: notebooks/viloss/protocol
        title: Data and rules
      - file: notebooks/viloss/synthetic
        title: Synthetic sets
      - file: notebooks/viloss/regression
        title: Boston and Parking
      - file: notebooks/viloss/classification
        title: KDD and CalIt2
      - file: notebooks/viloss/controls
        title: Why it works, and when
      - file: notebooks/viloss/readings
        title: Other readings
  - caption: Hidden branches (log-cosh)
    chapters:
      - file: notebooks/branches/losses
        title: The method
      - file: notebooks/branches/build_it
        title: Build it yourself
      - file: notebooks/branches/one_dimension
        title: One dimension
      - file: notebooks/branches/two_dimensions
        title: Two dimensions
      - file: notebooks/branches/optimum
        title: What each loss learns
      - file: notebooks/branches/steadiness
        title: Is log-cosh steadier?
      - file: notebooks/beyond/choices
        title: Other readings
      - file: notebooks/beyond/laws_peeling
        title: The paper's loop
  - caption: Verdicts
    chapters:
      - file: notebooks/beyond/scorecard
        title: Scorecard
      - file: notebooks/beyond/errata
        title: Errata
      - file: book/related
        title: Related methods
  - caption: Finding the laws
    chapters:
      - file: notebooks/beyond/laws_mending
        title: Mending the loop
      - file: notebooks/beyond/laws_compared
        title: Against other methods
      - file: notebooks/beyond/laws_penguins
        title: A real case
      - file: notebooks/beyond/laws_missing
        title: Is a feature missing?
  - caption: Your own data
    chapters:
      - file: notebooks/beyond/your_table
        title: Which loss suits your table
      - file: notebooks/beyond/weights_compared
        title: Which weights to use
      - file: book/manual/compare
      - file: book/manual/weights
      - file: book/manual/branches
      - file: book/manual/analyze
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/items
      - file: book/data
      - file: book/manual/build
      - file: book/api
      - file: notebooks/beyond/speed
        title: Speed
      - file: book/status
      - file: book/bibliography
