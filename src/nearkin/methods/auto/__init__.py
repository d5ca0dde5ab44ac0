"""The default method: many quick clusterings vote.

`views` and `graph` make the spaces, `voters` clusters each, `vote` builds one tree on how the
voters agree, `anchors` turns it into a model, and `null` says whether there are clusters at all.
"""
