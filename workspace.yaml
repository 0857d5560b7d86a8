# `dagster dev -w workspace.yaml` serves the project in $PREP_PROJECT, or else the sample in data/.
load_from:
  - python_module:
      module_name: prep_assets.definitions
      location_name: prep
