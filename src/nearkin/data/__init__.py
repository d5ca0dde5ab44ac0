"""The typed containers and the ways into them."""
