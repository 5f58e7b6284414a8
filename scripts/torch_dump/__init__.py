"""What torch_check_dump.py is made of. docs/peers.md describes it."""
