site_name: zset
site_description: Ordered indexes that can change and still answer fast
use_directory_urls: false  # The site opens from its files, with no server.
hooks: [docs/theme/pages.py]
exclude_docs: |
  *.py
  __pycache__/
extra_css: [theme/zset.css]
watch: [README.md, CHANGELOG.md, examples]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # Nothing is fetched from elsewhere.
  features: [navigation.tabs, navigation.sections, navigation.indexes, navigation.footer, toc.follow]
  palette:
    primary: blue grey
    accent: deep orange

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/theme/docstrings.py]
            allow_inspection: false  # It would import kernels that the processor may lack.
            docstring_style: numpy
            filters: ["!^_"]
            group_by_category: false
            inherited_members: true
            line_length: 90
            members_order: alphabetical
            merge_init_into_class: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_overloads: false
            show_root_heading: true
            show_source: false
            separate_signature: true

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - indexes.md
      - attributes.md
      - Space:
          - spatial.md
          - pairs.md
          - extents.md
          - shapes.md
      - Order:
          - ranges.md
          - sorted-sets.md
      - With other libraries:
          - dataframes.md
          - migrating.md
      - Keeping and sharing:
          - saving.md
          - redis.md
          - asyncio.md
      - Built on the indexes:
          - patterns.md
          - search.md
          - store.md
          - store-search.md
          - json.md
          - time-series.md
  - Reference:
      - reference/README.md
      - reference/points.md
      - reference/extents.md
      - reference/ranges.md
      - reference/results.md
      - reference/patterns.md
      - reference/search.md
      - reference/store.md
      - reference/redis.md
      - reference/tools.md
      - Formats:
          - files.md
          - redis-keys.md
  - About:
      - limits.md
      - benchmarks.md
      - benchmark-results.md
      - architecture.md
      - wheels.md
      - changelog.md

not_in_nav: examples/
