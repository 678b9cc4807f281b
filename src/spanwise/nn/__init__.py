"""Networks and the one training loop. PyTorch starts here, so only methods that need it import this."""
