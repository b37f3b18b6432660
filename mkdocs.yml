site_name: toolkind
site_description: Coding tools for agent harnesses, in each vendor's wire format.
strict: true
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            heading_level: 3
            show_labels: false
            filters: ["!^_", "!^model_config$"]
            docstring_section_style: list
            signature_crossrefs: true
            line_length: 80
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How to:
      - how-to/approve-in-a-ui.md
      - how-to/open-the-network.md
      - how-to/rewind.md
      - how-to/switch-model.md
      - how-to/add-mcp-tools.md
      - how-to/work-remotely.md
      - how-to/add-a-namespace.md
  - Reference:
      - reference/session.md
      - reference/turns.md
      - reference/api.md
      - reference/namespaces.md
      - reference/code-mode.md
      - reference/editing.md
      - reference/matching.md
      - reference/search.md
      - reference/commands.md
      - reference/planning-and-services.md
      - reference/left-out.md
      - reference/permissions.md
      - reference/hooks.md
      - reference/sandbox.md
      - reference/network.md
      - reference/checkpoints.md
      - reference/project-files.md
      - reference/providers.md
      - reference/history.md
      - reference/frameworks.md
      - reference/remote.md
      - reference/grok-bridge.md
      - reference/architecture.md
      - reference/benchmarks.md
