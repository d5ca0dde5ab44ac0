"""What raw tables mean: header, ids, orientation and roles, each decided once, with a note."""
