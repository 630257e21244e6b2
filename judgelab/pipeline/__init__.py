"""The stages, their config and their store. The only package that knows DVC and Hydra."""
