"""Language models of transformers. Only compiling one needs PyTorch."""
