"""The types of column. Each detects, encodes and restores its own, and `vectorizer` drives them."""
