"""The settings of prep.yaml, as frozen and validated models."""
