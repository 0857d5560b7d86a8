"""The pipeline as Dagster definitions. Nothing else imports dagster."""
