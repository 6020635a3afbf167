# `lossbook build` runs the notebooks, lays them out beside book/, and renders that tree with this file.
title: lossbook
author: The lossbook authors
copyright: ""
only_build_toc_files: true
exclude_patterns: [".*"]

execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath, attrs_inline, substitution]

bibtex_bibfiles: [book/references.bib]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: lossbook.tex

sphinx:
  recursive_update: true
  config:
    project: lossbook
    extensions:  # in full, to leave out Jupyter Book's thebe, whose script throws on every page
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx-mathjax-offline
      - lossbook.pipeline.extension
    nitpicky: true  # a link to a function needs its entry in book/api.md
    nitpick_ignore_regex: [["py:.*", '(?!lossbook\.\w+\.).*']]
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_static_path: [book/_static]
    html_css_files: [lossbook.css]
    html_js_files: [lossbook.js]
    html_show_copyright: false
    autodoc_default_options:
      member-order: bysource
      exclude-members: set_fit_request, set_predict_request, set_score_request
    autodoc_inherit_docstrings: false
    napoleon_use_ivar: true
    autodoc_typehints: none
    viewcode_follow_imported_members: false
    latex_use_xindy: false
    latex_domain_indices: false
    latex_table_style: [booktabs, colorrows]
    latex_elements:
      papersize: a4paper
      extraclassoptions: openany,oneside
      printindex: ""
      fncychap: ""
      tableofcontents: \renewcommand{\contentsname}{Contents}\setcounter{tocdepth}{0}\sphinxtableofcontents
      preamble: |
        \usepackage{etoolbox}
        \AtBeginEnvironment{longtable}{\footnotesize\setlength{\tabcolsep}{3pt}}
        \fvset{fontsize=\footnotesize}
        \emergencystretch=3em
