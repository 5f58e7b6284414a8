"""What torch_peer.py and torch_check_dump.py are made of. docs/peers.md describes both."""
