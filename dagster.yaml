# Read by `dagster dev` when it is started in this folder with no DAGSTER_HOME.
telemetry: {enabled: false}
nux: {enabled: false}
