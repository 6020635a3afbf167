# %% tags=["parameters"]
file = "penguins.csv"
target = "body_mass_g"
features = []  # empty: every column of numbers
sheet = None
decimal = None  # "." or ",", for a file that leaves it open
encoding = "utf-8"
rows_file = "penguins-rows.csv"

# %%
from pathlib import Path

from lossbook.analysis import report
from lossbook.analysis.columns import read_table
from lossbook.analysis.findings import examine

table = read_table(Path(file), target, features, sheet=sheet, decimal=decimal, encoding=encoding)
findings = examine(table)
report.show_findings(findings)

# %% [markdown]
# ## The laws
#
# A *law* gives the target from the features, up to noise. If the table mixes several, its rows lie on separate
# *branches*, and a model that does not know which is which will predict values between them.

# %%
report.show_branches(findings)

# %% [markdown]
# ## Rows that look corrupt
#
# Each target is compared with what the other rows of its branch lead one to expect.

# %%
report.show_corrupt(findings)

# %% [markdown]
# ## Does re-weighting help?
#
# *Robust* weights take the pull from doubtful rows and leave the others alike; they are the weights in rows.csv.
# *VILoss* weights (Wu, He and Lin 2021) favour rows that are unusual in their features and usual in their target.

# %%
report.show_validation(findings)

# %% [markdown]
# ## How the file was read

# %%
report.show_reading(findings)
report.write_rows(findings, Path(rows_file))
