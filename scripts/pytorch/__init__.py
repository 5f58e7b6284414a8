"""What torch_peer.py and torch_check_dump.py are made of. docs/pytorch.md describes both."""
