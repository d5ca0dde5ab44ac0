"""The methods that users call, with the arguments of each kind of data."""
