site_name: idps
use_directory_urls: false  # so that the site opens from a folder
theme:
  name: readthedocs
  highlightjs: false  # It would load from the internet.
extra_css: [docs/site.css]
hooks: [docs/hooks.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: |
  /data_cards/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            filters: ["!^_", "!^(analyze_rgb|correct_frame|corrected_to|labels_at|modality|rejection)$"]
nav:
  - Home: README.md
  - Start:
      - docs/first-run.md
      - docs/quick-start-zh.md
      - docs/quick-start-ja.md
  - Tasks:
      - docs/scoring.md
      - docs/results.md
      - docs/review.md
      - docs/study.md
      - docs/pathology-sheet.md
      - docs/training.md
      - docs/integration.md
      - docs/service.md
      - docs/live.md
      - docs/explanations.md
  - Background:
      - docs/method.md
      - docs/accuracy.md
      - docs/other-evidence.md
      - docs/speed.md
      - docs/architecture.md
  - Reference:
      - docs/troubleshooting.md
      - docs/glossary.md
      - docs/commands.md
      - docs/api.md
      - docs/formats.md
      - Model card: idps/model/card.md
      - data_cards/README.md
      - benchmarks/README.md
      - CHANGELOG.md
