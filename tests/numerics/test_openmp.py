import sys
from unittest.mock import Mock

import pytest

from nearkin.data.errors import import_extra


@pytest.mark.parametrize(("platform", "calls"), [("darwin", 1), ("linux", 0)])
def test_only_on_macos_pytorch_and_faiss_keep_to_one_thread(platform, calls, monkeypatch):
    torch, faiss = Mock(), Mock()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setenv("KMP_DUPLICATE_LIB_OK", "TRUE")
        patch.setitem(sys.modules, "torch", torch)
        patch.setitem(sys.modules, "faiss", faiss)
        import_extra("torch", "ACTIVE")
    assert torch.set_num_threads.call_args_list == [((1,),)] * calls
    assert faiss.omp_set_num_threads.call_args_list == [((1,),)] * calls
