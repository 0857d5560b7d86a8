"""`prep evaluate`: a tiny model is trained and measured. Only `model` and `training` import torch."""
