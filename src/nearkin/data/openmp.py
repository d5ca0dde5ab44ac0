"""FAISS and PyTorch in one process on macOS."""

import os
import sys


def keep_runtimes_apart() -> None:
    """Each brings its own OpenMP runtime there, and the two crash once either starts a thread."""
    if sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
            if faiss := sys.modules.get("faiss"):
                faiss.omp_set_num_threads(1)
