"""The default method: many quick clusterings vote (evidence accumulation; Fred and Jain 2005).

`views` and `graph` are the two drivers. In the order in which they call the stages:

- `ties` keeps repeated values from passing for clusters;
- `spaces` places a bounded sample in a few ways;
- `voters` clusters each space, from fine to coarse;
- `vote` builds one tree on the voters' co-association, and picks its level;
- `dips` finds the groups that a density dip separates, which have the last word;
- `structure` tests whether there are clusters at all;
- `anchors` and `result` turn the vote into a model that assigns any sample.

`belief` is the one other path, for features and edges that both have a low signal-to-noise ratio.
"""
